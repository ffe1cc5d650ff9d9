"""One document with its patch applied. The edit starts from its author's text, as the plan does."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import jsonpatch

from webhook.manifests.documents import Document, read_documents
from webhook.manifests.editing import rewrite
from webhook.manifests.layout import Layout
from webhook.manifests.notes import follow_notes, start_of_notes, write_notes
from webhook.manifests.sources import Source

Patch = Sequence[dict[str, Any]]
# What a patch creates or fills, and an author may have written with nothing in it.
_HOLDERS = frozenset(
    {"annotations", "env", "initContainers", "labels", "lifecycle", "metadata", "preStop"}
    | {"terminationGracePeriodSeconds", "volumeMounts", "volumes"}
)
_LINE_BREAKS = re.compile(r"(?:[ \t]*+[\r\n])*+")


class EditError(Exception):
    """The edited text doesn't read back as the patched data, so it must not be printed."""

    @classmethod
    def of(cls, document: Document) -> "EditError":
        cause = "this document's YAML can't be edited safely: rewrite it in plain block style"
        return cls(document.source.problem(document.root.start, cause))


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def patch_document(
    document: Document, floor: int, undo: Patch, patch: Patch
) -> tuple[Edit | None, Any]:
    """The edit, and the data that the document then holds.

    `patch` begins with `undo`, which leads to the author's pods. `floor` is where the document
    before this one ends.
    """
    source, root = document.source, document.root
    wanted = _patched(document, patch) if patch else root.data()
    if not patch or wanted == root.data():
        return None, wanted
    if document.is_json or source.line_start(root.start) != root.start:
        return Edit(*rewrite(document, wanted)), wanted  # it has no place for notes
    start, end = start_of_notes(source.text, floor, root.start), Layout(document).end(root)
    authors = document
    if undo:
        authors = _authors(document, _patched(document, undo), source.text[start : root.start])
    if len(patch) == len(undo):
        return Edit(start, end, _text(authors)), authors.root.data()
    injected = _read(document, rewrite(authors, wanted)[2])
    if injected is None:
        raise EditError.of(document)
    undone = _undone(injected, _without_emptied(authors.root.data(), wanted))
    lines = [*write_notes(undone, _text(authors)), _text(injected)]
    return Edit(start, end, source.newline.join(lines)), wanted


def _patched(document: Document, patch: Patch) -> Any:
    # Through JSON as for the API server, so that values share nothing and hold no tuple.
    data = jsonpatch.apply_patch(document.root.data(), json.dumps(patch), in_place=True)
    removes = any(operation["op"] == "remove" for operation in patch)
    return _without_emptied(data, document.root.data()) if removes else data


def _authors(document: Document, data: Any, notes: str) -> Document:
    """Anyone may have changed the notes, so they decide only how the data is written."""
    undone = _undone(document, data)
    for text in (follow_notes(undone, notes, document.source.newline), undone):
        found = _read(document, text)
        if found and _without_emptied(found.root.data(), None) == _without_emptied(data, None):
            return found
    raise EditError.of(document)


def _undone(document: Document, data: Any) -> str:
    """With new keys in one order, so that it is the same text when it is foreseen and when done."""
    return rewrite(document, json.loads(json.dumps(data, sort_keys=True)))[2]


def _text(document: Document) -> str:
    return document.source.text[document.root.start : Layout(document).end(document.root)]


def _read(place: Document, text: str) -> Document | None:
    """The text as it would read in that document's place. A block scalar counts the breaks."""
    breaks = _LINE_BREAKS.match(place.source.text, Layout(place).end(place.root))
    found = list(read_documents(Source(place.source.name, text + (breaks[0] if breaks else ""))))
    return found[0] if len(found) == 1 and isinstance(found[0], Document) else None


def _without_emptied(data: Any, before: Any) -> Any:
    """Without the holders that are empty, but for those that were so before."""
    if isinstance(data, list):
        earlier = before if isinstance(before, list) else []
        if len(earlier) != len(data):
            by_name = {_name(item): item for item in earlier}
            earlier = [by_name.get(_name(item)) for item in data]
        return list(map(_without_emptied, data, earlier))
    if not isinstance(data, dict):
        return data
    before = before if isinstance(before, dict) else {}
    kept = {key: _without_emptied(value, before.get(key)) for key, value in data.items()}
    return {
        key: value
        for key, value in kept.items()
        if key not in _HOLDERS or not _is_empty(value) or _is_empty(before.get(key, "absent"))
    }


def _name(item: Any) -> str:
    return str(item.get("name")) if isinstance(item, dict) else ""


def _is_empty(value: Any) -> bool:
    return value in (None, {}, [])
