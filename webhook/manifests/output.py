"""Sources with their patches applied, as one stream that kubectl reads."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import jsonpatch

from webhook.manifests.documents import Document, read_documents
from webhook.manifests.editing import rewrite
from webhook.manifests.objects import WorkloadManifest
from webhook.manifests.sources import Problem, Source

Patch = Sequence[dict[str, Any]]
_Patches = dict[Document | None, list[dict[str, Any]]]
_Edit = tuple[int, int, str]
# What a patch creates or fills, and an author may have written with nothing in it.
_HOLDERS = frozenset(
    {"annotations", "env", "initContainers", "labels", "lifecycle", "metadata", "preStop"}
    | {"terminationGracePeriodSeconds", "volumeMounts", "volumes"}
)


class EditError(Exception):
    """The edited text doesn't read back as the patched data, so it must not be printed."""


def patched_stream(
    sources: Mapping[Source, Sequence[Document]],
    by_workload: Iterable[tuple[WorkloadManifest, Patch]],
) -> str:
    patches: _Patches = {}
    for workload, patch in by_workload:
        prefix = "".join(f"/{step}" for step in workload.path)
        rooted = (operation | {"path": prefix + operation["path"]} for operation in patch)
        patches.setdefault(workload.document, []).extend(rooted)
    # JSON objects may simply follow one another. In YAML each needs a separator.
    as_yaml = len(sources) > 1 and not all(map(_is_plain_json, sources.items()))
    texts = [_patched(source, documents, patches, as_yaml) for source, documents in sources.items()]
    if len(texts) == 1:
        return texts[0]
    pieces: list[str] = []
    for source, text in zip(sources, texts, strict=True):
        # kubectl takes a stream that starts with a brace for JSON.
        if as_yaml and not text.startswith("---") and (pieces or text.lstrip().startswith("{")):
            pieces.append("---" + source.newline)
        pieces.append(text if text.endswith(("\n", "\r")) else text + source.newline)
    return "".join(pieces)


def _is_plain_json(item: tuple[Source, Sequence[Document]]) -> bool:
    source, documents = item
    edits = [(document.root.start, document.root.end, "") for document in documents]
    return all(document.is_json for document in documents) and not _apply(source, edits).strip()


def _patched(
    source: Source, documents: Sequence[Document], patches: _Patches, as_yaml: bool
) -> str:
    edits: list[_Edit] = []
    expected = []
    for document in documents:
        data = document.root.data()
        if patch := patches.get(document):
            # Through JSON as for the API server, so that values share nothing and hold no tuple.
            data = _without_emptied(jsonpatch.apply_patch(data, json.dumps(patch)), data)
            edits.append(rewrite(document, data))
        expected.append(data)
    for earlier, later in pairwise(documents if as_yaml else ()):
        if earlier.is_json and not source.text[earlier.root.end : later.root.start].strip():
            separator = f"{source.newline}---{source.newline}"
            edits.append((earlier.root.end, later.root.start, separator))
    text = _apply(source, sorted(edits))
    if edits:
        _verify(Source(source.name, text), documents, expected)
    return text


def _apply(source: Source, edits: Iterable[_Edit]) -> str:
    pieces, done = [], 0
    for start, end, text in edits:
        pieces += [source.text[done:start], text]
        done = end
    return "".join(pieces) + source.text[done:]


def _verify(edited: Source, originals: Sequence[Document], expected: list[Any]) -> None:
    found = read_documents(edited)
    for original, data in zip(originals, expected, strict=True):
        document = next(found, None)
        if document is None or isinstance(document, Problem) or document.root.data() != data:
            cause = "this document's YAML can't be edited safely: rewrite it in plain block style"
            raise EditError(original.source.problem(original.root.start, cause))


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
