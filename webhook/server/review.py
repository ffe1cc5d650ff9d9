"""The AdmissionReview in, and a handler's answer out. Only the fields that we use are decoded."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from webhook.planner import Finding, InvalidPodError, Plan, Pod, Severity
from webhook.server import limits, size

T = TypeVar("T")
Name = Annotated[str, Meta(max_length=limits.MAX_NAME)]
Uid = Annotated[str, Meta(min_length=1, max_length=limits.MAX_NAME)]
NULL = Raw(b"null")


class MalformedReviewError(Exception):
    """The body is no AdmissionReview, so there is nobody to answer."""


class GroupVersionKind(Struct, frozen=True):
    kind: Name
    group: Name = ""
    version: Name = "v1"

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version


POD = GroupVersionKind("Pod")


class User(Struct, frozen=True):
    username: str = ""


class Request(Struct, rename="camel"):
    """The objects stay JSON text, for each handler to decode as much of them as it needs."""

    uid: Uid
    kind: GroupVersionKind
    operation: Name
    sub_resource: Name | None = None
    namespace: str | None = None
    name: str | None = None
    user_info: User | None = None
    dry_run: bool | None = None
    object: Raw = NULL
    old_object: Raw = NULL
    options: Raw = NULL


class _Uid(Struct):
    uid: Raw


class _Review(Struct, Generic[T], rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: T


# What msgspec raises for bad JSON. Only the first is an error of its own.
_BAD_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_REVIEW = msgspec.json.Decoder(_Review[Request])
_UID_ONLY = msgspec.json.Decoder(_Review[_Uid])
_UID = msgspec.json.Decoder(Uid)


def read_request(body: bytes | bytearray) -> Request:
    try:
        return _REVIEW.decode(body).request
    except _BAD_JSON as error:
        raise MalformedReviewError(_cause(error)) from None


def read_uid(body: bytes | bytearray) -> str:
    """For a review too large to decode: nothing of unbounded size is built."""
    try:
        raw = memoryview(_UID_ONLY.decode(body).request.uid)
        uid: str = _UID.decode(raw[: 2 * limits.MAX_NAME])
    except _BAD_JSON as error:
        raise MalformedReviewError(_cause(error)) from None
    return uid


def read(raw: Raw, shape: type[T]) -> T:
    """One of the request's objects, or a part of it. Raises InvalidPodError."""
    try:
        return msgspec.json.decode(raw, type=shape)
    except _BAD_JSON as error:
        raise InvalidPodError(_cause(error)) from None


def read_pod(raw: Raw) -> Pod:
    """A pod or a pod template that is small enough to plan."""
    measured = size.measure_pod(raw)
    pod = replace(read(raw, Pod), size=measured)
    size.check_pod(pod)
    return pod


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "JSON is nested too deeply"
    if isinstance(error, UnicodeDecodeError):
        return "JSON is not valid UTF-8"
    return str(error)[: limits.MAX_NAME]


class Result(StrEnum):
    """The `outcome` in the metrics and the log."""

    PATCHED = "patched"
    UNCHANGED = "unchanged"
    DENIED = "denied"
    INVALID = "invalid"  # admitted unchanged: the object can't be read, or is too large to
    ERROR = "error"  # admitted unchanged: a fault of ours
    REJECTED = "rejected"  # a 4xx: the body is no review


class Response(Struct, frozen=True, gc=False):
    result: Result
    findings: Sequence[Finding] = ()
    warnings: Sequence[str] = ()
    denial: str | None = None
    patch: bytes | None = None
    # For the log alone.
    plan: Plan | None = None
    name: str | None = None


NOT_OURS = Response(Result.UNCHANGED)
_SERIOUS = (Severity.ERROR, Severity.WARNING)


def warnings_of(findings: Sequence[Finding]) -> list[str]:
    """Errors first, so that they survive the cut."""
    serious = [each for severity in _SERIOUS for each in findings if each.severity is severity]
    return [each.warning() for each in serious[: limits.MAX_WARNINGS]]


def allowed(*findings: Finding) -> Response:
    return Response(Result.UNCHANGED, findings, warnings_of(findings))


def denied(findings: Sequence[Finding], name: str | None = None) -> Response:
    """The errors are the reason; the rest stay warnings."""
    errors = [each for each in findings if each.severity is Severity.ERROR]
    others = [each for each in findings if each.severity is not Severity.ERROR]
    reason = "; ".join(warnings_of(errors))
    return Response(Result.DENIED, findings, warnings_of(others), reason, name=name)


def write_response(uid: str, response: Response) -> bytes:
    wire: dict[str, object] = {"uid": uid, "allowed": response.denial is None}
    if response.denial is not None:
        wire["status"] = {"code": 403, "reason": "Forbidden", "message": response.denial}
    elif response.patch:
        wire["patch"], wire["patchType"] = response.patch, "JSONPatch"  # Bytes become Base64.
    if response.warnings:
        wire["warnings"] = response.warnings
    return msgspec.json.encode(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": wire}
    )
