"""Findings as SARIF 2.1.0, for code scanning."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import typer

from webhook import __version__
from webhook.planner import Finding, FindingId, Severity
from webhook.planner.names import ACCEPT_ANNOTATION

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


class SarifResult(NamedTuple):
    finding: Finding
    subject: str  # such as "Deployment shop/web"
    accepted: bool = False
    file: str | None = None
    line: int | None = None


class SarifNotice(NamedTuple):
    """Something that could not be read."""

    level: str
    message: str
    file: str | None = None
    line: int | None = None


def write_sarif(
    results: Sequence[SarifResult], notices: Iterable[SarifNotice], fail_on: Collection[FindingId]
) -> None:
    ids = sorted({result.finding.id for result in results})
    notifications = [_notification(notice) for notice in notices]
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
        "results": [_result(result, ids.index(result.finding.id), fail_on) for result in results],
    }
    typer.echo(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _rule(finding_id: FindingId) -> dict[str, Any]:
    return {
        "id": finding_id.value,
        "shortDescription": {"text": finding_id.replace("-", " ").capitalize()},
        "help": {"text": f"lameduck's docs/findings.md explains {finding_id}, and its cure."},
        "defaultConfiguration": {"level": _LEVELS[finding_id.severity]},
    }


def _result(result: SarifResult, index: int, fail_on: Collection[FindingId]) -> dict[str, Any]:
    finding, subject = result.finding, result.subject
    where = f"{subject}, container {finding.container}" if finding.container else subject
    location = {"logicalLocations": [{"fullyQualifiedName": subject, "kind": "resource"}]}
    # With no line and no figures in it, an alert stays the same one while its file is edited.
    identity = f"{where}\n{finding.id}\n{finding.field}".encode(errors="backslashreplace")
    data = {
        "ruleId": finding.id.value,
        "ruleIndex": index,
        "level": "error" if finding.id in fail_on else _LEVELS[finding.severity],
        "message": _message(f"{where}: {finding.message}"),
        "locations": [location | _physical(result.file, result.line)],
        "partialFingerprints": {"finding/v1": hashlib.sha256(identity).hexdigest()},
    }
    if result.accepted:
        data["suppressions"] = [{"kind": "inSource", "justification": ACCEPT_ANNOTATION}]
    return data


def _notification(notice: SarifNotice) -> dict[str, Any]:
    data: dict[str, Any] = {"level": notice.level, "message": _message(notice.message)}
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
