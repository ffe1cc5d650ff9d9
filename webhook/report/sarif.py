"""Findings as SARIF 2.1.0, for code scanning."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import quote

import typer

from webhook import __version__
from webhook.audit.results import FILE, Report, Result, Unread
from webhook.kube.owners import WorkloadId
from webhook.planner import FindingId, Severity
from webhook.planner.names import ACCEPT_ANNOTATION

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def write_sarif(report: Report, fail_on: Collection[FindingId]) -> None:
    results = list(report.everything())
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
        "results": [
            _result(_title(subject), r, ids.index(r.id), fail_on) for subject, r in results
        ],
    }
    typer.echo(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _rule(finding_id: FindingId) -> dict[str, Any]:
    return {
        "id": finding_id.value,
        "shortDescription": {"text": finding_id.replace("-", " ").capitalize()},
        "help": {"text": f"lameduck's docs/findings.md explains {finding_id}, and its cure."},
        "defaultConfiguration": {"level": _LEVELS[finding_id.severity]},
    }


def _title(subject: WorkloadId) -> str:
    namespace, kind, name = subject
    if kind == FILE:
        return name
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}".strip()


def _result(
    subject: str, finding: Result, index: int, fail_on: Collection[FindingId]
) -> dict[str, Any]:
    where = f"{subject}, container {finding.container}" if finding.container else subject
    location = {"logicalLocations": [{"fullyQualifiedName": subject, "kind": "resource"}]}
    # With no line and no figures in it, an alert stays the same one while its file is edited.
    identity = f"{where}\n{finding.id}\n{finding.field}".encode(errors="backslashreplace")
    data = {
        "ruleId": finding.id.value,
        "ruleIndex": index,
        "level": "error" if finding.id in fail_on else _LEVELS[finding.severity],
        "message": _message(f"{where}: {finding.with_command}"),
        "locations": [location | _physical(*finding.place or (None, None))],
        "partialFingerprints": {"finding/v1": hashlib.sha256(identity).hexdigest()},
    }
    if finding.accepted:
        data["suppressions"] = [{"kind": "inSource", "justification": ACCEPT_ANNOTATION}]
    return data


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
