"""Sources with their patches applied, as one stream that kubectl reads."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from webhook.manifests.documents import Document, read_documents
from webhook.manifests.objects import WorkloadManifest
from webhook.manifests.patching import Edit, EditError, patch_document
from webhook.manifests.sources import Problem, Source
from webhook.planner import Assessment

# By document: the patch that undoes an earlier pass, and the whole one.
_Patches = dict[Document | None, tuple[list[dict[str, Any]], list[dict[str, Any]]]]


def patched_stream(
    sources: Mapping[Source, Sequence[Document]],
    by_workload: Iterable[tuple[WorkloadManifest, Assessment]],
) -> str:
    patches: _Patches = {}
    for workload, assessment in by_workload:
        prefix = "".join(f"/{step}" for step in workload.path)
        undo, whole = patches.setdefault(workload.document, ([], []))
        undo += (each | {"path": prefix + each["path"]} for each in assessment.undo)
        whole += (each | {"path": prefix + each["path"]} for each in assessment.patch)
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
    edits = [Edit(document.root.start, document.root.end, "") for document in documents]
    return all(document.is_json for document in documents) and not _apply(source, edits).strip()


def _patched(
    source: Source, documents: Sequence[Document], patches: _Patches, as_yaml: bool
) -> str:
    edits: list[Edit] = []
    expected, floor = [], 0
    for document in documents:
        undo, whole = patches.get(document, ([], []))
        edit, data = patch_document(document, floor, undo, whole)
        edits += [edit] if edit else []
        expected.append(data)
        floor = document.root.end
    for earlier, later in pairwise(documents if as_yaml else ()):
        if earlier.is_json and not source.text[earlier.root.end : later.root.start].strip():
            separator = f"{source.newline}---{source.newline}"
            edits.append(Edit(earlier.root.end, later.root.start, separator))
    text = _apply(source, sorted(edits))
    if edits:
        _verify(Source(source.name, text), documents, expected)
    return text


def _apply(source: Source, edits: Iterable[Edit]) -> str:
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
            raise EditError.of(original)
