"""Writes the list of findings from the code.

.venv/bin/python docs/list_findings.py >docs/findings.md
"""

from webhook.planner import FindingId, Severity

HEAD = """\
# Findings

<!-- docs/list_findings.py writes this page from webhook/planner/findings.py. -->

A finding has the same id and severity in every command, and its message gives the numbers. To live
with one, [accept it](checking.md#accepting-a-finding). The webhook sees only the pod, and returns
that pod's errors and warnings as admission warnings.
"""
SECTIONS = {
    Severity.ERROR: "## Errors\n\nThese fail `explain`, `inject` and `audit`.",
    Severity.WARNING: "## Warnings\n\nRequests will be lost, a hook will fail or be cut, or a "
    "node's drain will hang. `--strict` fails on these.",
    Severity.INFO: "## Info\n\nThat only may happen, or nothing need be done.",
}


def page():
    lines = [HEAD]
    for severity, heading in SECTIONS.items():
        ids = sorted(each for each in FindingId if each.severity is severity)
        lines += [heading, "", "| Id | When | Cure |", "|---|---|---|"]
        lines += [*(f"| `{each}` | {each.when} | {each.cure} |" for each in ids), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
