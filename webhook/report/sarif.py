"""Findings as SARIF 2.1.0, for code scanning."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import typer

from webhook import __version__
from webhook.audit.results import FILE, Report, Result, Unread
from webhook.kube.owners import WorkloadId
from webhook.planner import FindingId, Severity

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def write_sarif(report: Report, fail_on: Collection[FindingId]) -> None:
    # GitHub ignores `suppressions`, and would open an alert for an accepted finding.
    results = [(subject, result) for subject, result in report.everything() if not result.accepted]
    ids = sorted({result.id for _, result in results})
    notifications = list(map(_notification, report.unread()))
    run = {
        "tool": {
            "driver": {"name": "lameduck", "version": __version__, "rules": list(map(_rule, ids))}
        },
        "invocations": [
            {
                "executionSuccessful": all(each["level"] != "error" for each in notifications),
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": list(_results(results, ids, fail_on)),
    }
    typer.echo(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _rule(finding_id: FindingId) -> dict[str, Any]:
    return {
        "id": finding_id.value,
        "shortDescription": {"text": finding_id.replace("-", " ").capitalize()},
        "help": {"text": finding_id.cure},
        "fullDescription": {"text": finding_id.when},
        "defaultConfiguration": {"level": _LEVELS[finding_id.severity]},
    }


def _title(subject: WorkloadId) -> str:
    namespace, kind, name = subject
    if kind == FILE:
        return name
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}".strip()


def _results(
    results: list[tuple[WorkloadId, Result]], ids: list[FindingId], fail_on: Collection[FindingId]
) -> Iterator[dict[str, Any]]:
    seen: Counter[tuple[str, str]] = Counter()
    for subject, result in results:
        title = _title(subject)
        where = f"{title}, container {result.container}" if result.container else title
        # Code scanning drops a result with no file, so a live object's name stands in for one.
        file, line = result.place or ("/".join(filter(None, subject)), 1)
        location = {"logicalLocations": [{"fullyQualifiedName": title, "kind": "resource"}]}
        # With no line and no figures in it, an alert stays the same one while its file is edited.
        identity = f"{where}\n{result.id}\n{result.field}".encode(errors="backslashreplace")
        digest = hashlib.sha256(identity).hexdigest()[:16]
        seen[file, digest] += 1
        yield {
            "ruleId": result.id.value,
            "ruleIndex": ids.index(result.id),
            "level": "error" if result.id in fail_on else _LEVELS[result.severity],
            "message": _message(f"{where}: {result.with_command}"),
            "locations": [location | _physical(file, line)],
            "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{seen[file, digest]}"},
        }


def _notification(notice: Unread) -> dict[str, Any]:
    data: dict[str, Any] = {"level": _LEVELS[notice.severity], "message": _message(notice.message)}
    if notice.file:
        data["locations"] = [_physical(notice.file, notice.line)]
    return data


def _message(text: str) -> dict[str, str]:
    """In SARIF, [text](target) is a link and {0} a placeholder."""
    text = text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")
    return {"text": text}


def _physical(file: str | None, line: int | None) -> dict[str, Any]:
    if file is None:
        return {}
    location: dict[str, Any] = {"artifactLocation": {"uri": _uri(Path(file))}}
    if line:
        location["region"] = {"startLine": line}
    return {"physicalLocation": location}


def _uri(path: Path) -> str:
    """Code scanning matches a path from the repository's root, which is where CI runs."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    if path.is_absolute():
        return path.as_uri()
    return quote(path.as_posix(), errors="surrogateescape")
