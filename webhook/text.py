"""Text as editors and shells really save it."""

import json
import re

# As indentation or after a key. Pasted from a web page, it can make YAML mean something else.
NO_BREAK_SPACE = re.compile(r"(?m)^ *+\xa0|^[ -]*+[\w./-]++:\xa0")
# What gets into a file by accident, and what to call it if the file is then no valid YAML.
STRAYS = {
    re.compile(r"(?m)^<{7} "): "a merge conflict that was never resolved",
    re.compile(r"(?m)^```"): "a Markdown code fence: remove it",
    NO_BREAK_SPACE: "a no-break space, as web pages have: use a plain one",
    re.compile(r"\A\s*+/[/*]"): "neither JSON nor YAML has comments of this kind: remove it",
}
_TAB = {re.compile(r"(?m)^ *+\t"): "indent with spaces, not tabs"}


def find_stray(text: str) -> tuple[int, str] | None:
    """The line and the likely cause, for a text that is no valid YAML."""
    for pattern, cause in (STRAYS | _TAB).items():
        if stray := pattern.search(text):
            return text.count("\n", 0, stray.end()) + 1, cause
    return None


def untabbed(text: str) -> str:
    """JSON may be indented with tabs, which a YAML parser refuses."""
    return text.expandtabs(1) if text.lstrip().startswith("{") else text


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that PowerShell writes. Raises ValueError with the cause."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        name = error.encoding.upper()
        raise ValueError(f"line {line} is not valid {name}: save the file as UTF-8") from None
