"""From a request's bytes to its reply, with a count and a line in the log. No HTTP in sight.

Whatever goes wrong after the review has been read, the object is admitted as it came.
"""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from time import perf_counter

from webhook.planner import Config, InvalidPodError, Namespace, printable
from webhook.planner.findings import MAX_WARNING
from webhook.server import limits, log, review, size
from webhook.server.metrics import Metrics
from webhook.server.mutate import mutate
from webhook.server.plans import Plans
from webhook.server.review import MalformedReviewError, Request, Response, Result
from webhook.server.size import TooLargeError
from webhook.server.validate import validate

Handler = Callable[[Request, Plans, Namespace], Response]
Reply = tuple[int, bytes]


@dataclass(frozen=True)
class Route:
    path: str
    handler: Handler
    # A review doesn't carry its namespace's labels, so the API server tells us by the route.
    namespace_enabled: bool | None = None


ROUTES = (
    Route("/mutate", mutate),
    Route("/mutate/namespace", mutate, namespace_enabled=True),
    Route("/validate", validate),
    Route("/validate/namespace", validate, namespace_enabled=True),
)


class Admission:
    def __init__(self, route: Route, config: Config, metrics: Metrics) -> None:
        self.route = route
        self._plans = Plans(config)
        self._record = metrics.recorder(route.path)

    def review(self, body: bytes | bytearray) -> Reply:
        """A 200 with an AdmissionReview, or a 400 with the reason."""
        started = perf_counter()
        try:
            uid, response = self._decide(body)
        except MalformedReviewError as error:
            return self.reject(HTTPStatus.BAD_REQUEST, f"not an AdmissionReview: {error}", started)
        reply = review.write_response(uid, response)
        self._record(response.result, response.findings, perf_counter() - started)
        return 200, reply

    def reject(self, status: HTTPStatus, reason: str, started: float | None = None) -> Reply:
        reason = printable(reason)
        log.write("warning", reason, route=self.route.path, outcome=Result.REJECTED, status=status)
        self._record(Result.REJECTED, (), perf_counter() - started if started else 0)
        return status.value, f"{reason}\n".encode()

    def _decide(self, body: bytes | bytearray) -> tuple[str, Response]:
        try:
            size.check_body(body)
        except TooLargeError as error:
            uid = review.read_uid(body)
            return uid, self._give_up(error, {"route": self.route.path, "uid": uid})
        request = review.read_request(body)
        namespace = Namespace(request.namespace or "", self.route.namespace_enabled)
        try:
            response = self.route.handler(request, self._plans, namespace)
            if response.plan or response.findings:
                self._log(request, response)
        except Exception as error:
            response = self._give_up(error, self._subject(request))
        return request.uid, response

    def _give_up(self, error: Exception, subject: dict[str, object]) -> Response:
        if isinstance(error, InvalidPodError | TooLargeError):
            problem = "too-large" if isinstance(error, TooLargeError) else "invalid-pod"
            warning = printable(f"{problem}: lameduck left it as it is: {error}", MAX_WARNING)
            log.write("warning", warning, **subject, outcome=Result.INVALID)
            return Response(Result.INVALID, warnings=[warning])
        warning = "internal-error: lameduck left it as it is, after a fault that its log describes"
        log.write("error", warning, **subject, outcome=Result.ERROR, exception=log.locate(error))
        return Response(Result.ERROR, warnings=[warning])

    def _log(self, request: Request, response: Response) -> None:
        """Only names, numbers and ids: a finding's message may quote an annotation or a hook."""
        line = self._subject(request, response.name)
        line["outcome"] = response.result
        line["findings"] = [finding.id for finding in response.findings]
        if plan := response.plan:
            line["grace"] = {"before": plan.grace_before, "after": plan.grace_after}
            line["containers"] = [
                {
                    "name": each.name[: limits.MAX_NAME],
                    "action": each.action,
                    "delay": each.timing.delay,
                }
                for each in plan.containers
            ]
        log.write("warning" if response.warnings or response.denial else "info", "reviewed", **line)

    def _subject(self, request: Request, name: str | None = None) -> dict[str, object]:
        return {
            "route": self.route.path,
            "uid": request.uid,
            "operation": request.operation,
            "kind": request.kind.kind,
            "namespace": (request.namespace or "")[: limits.MAX_NAME],
            "name": (request.name or name or "")[: limits.MAX_NAME],
            "dryRun": bool(request.dry_run),
        }
