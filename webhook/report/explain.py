"""The text report of `explain`: the findings, the timelines, and a summary."""

from collections import Counter
from collections.abc import Collection, Iterator

from webhook.audit.offline import ManifestReport
from webhook.audit.workload import Workload
from webhook.invocation import LAMEDUCK
from webhook.kube import kinds
from webhook.planner import FindingId, Outcome, Severity
from webhook.report.explain_page import pages
from webhook.report.findings import findings_lines, found_in, tally
from webhook.report.terminal import Line, Span, Style, Terminal
from webhook.wording import count, some


def write_text(
    terminal: Terminal, report: ManifestReport, quiet: bool, fail_on: Collection[FindingId]
) -> None:
    workloads = [judged.workload for judged in report.workloads]
    alone = len(workloads) == 1
    drawn = dict.fromkeys(w for w in workloads if not quiet and (alone or _shows_something(w)))
    found = []
    for subject, result in found_in(report):
        fails = not result.accepted and (
            result.severity is not Severity.INFO or result.id in fail_on
        )
        on_its_page = result.id is FindingId.GRACE_EXTENDED and subject in drawn
        if fails or not (quiet or on_its_page):
            found.append((subject, result))
    lines = [*findings_lines(terminal, found), *pages(terminal, drawn, alone)]
    if (found or not quiet) and (workloads[1:] or report.inventory.problems):
        lines += _summary(terminal, report, fail_on)
    if not quiet:
        for sentence in _notes(report):
            lines += terminal.wrap([Span(sentence)])
    terminal.write(lines[:-1] if lines and not lines[-1] else lines)


def no_workload(report: ManifestReport) -> str:
    if custom := report.inventory.custom_resources:
        return (
            f"the input holds no workload; any pods of the {some(custom)} are its operator's, "
            f"and `{LAMEDUCK} audit` sees them once they run"
        )
    return "the input holds no workload"


def _shows_something(workload: Workload) -> bool:
    has_a_hook = any(slot.container.pre_stop for slot in workload.pod.slots())
    return has_a_hook or workload.assessment.expected.managed


def _summary(
    terminal: Terminal, report: ManifestReport, fail_on: Collection[FindingId]
) -> Iterator[Line]:
    inventory = report.inventory
    title = f"{count(len(report.workloads), 'workload')} in {count(inventory.files, 'file')}:"
    totals = tally(report, fail_on)
    if inventory.problems:
        totals += f", {count(len(inventory.problems), 'unreadable input')}"
    yield from terminal.wrap([Span(title, Style.BOLD), Span(totals)], hang=2)
    states = Counter(_standing(judged.workload) for judged in report.workloads)
    yield from terminal.wrap([Span(", ".join(f"{n:,} {s}" for s, n in states.most_common()))], 2)


def _notes(report: ManifestReport) -> Iterator[str]:
    if not (report.workloads or report.inventory.problems):
        sentence = no_workload(report)
        yield f"{sentence[0].upper()}{sentence[1:]}."
    if report.workloads and not report.inventory.objects[kinds.SERVICE]:
        yield "With no Service in the input, it is not known which pods take requests."
    assessments = (judged.workload.assessment for judged in report.workloads)
    if any(each.could_opt_in and not each.expected.managed for each in assessments):
        yield "--assume-enabled shows what opting in would change."


def _standing(workload: Workload) -> str:
    assessment, shutdown = workload.assessment, workload.shutdown
    if assessment.plan.outcome is Outcome.DENIED:
        return "refused"
    if shutdown.managed:
        whole = shutdown.delay and not shutdown.partly_delayed
        return "with a delay" if whole else "partly delayed"
    if assessment.plan.outcome is Outcome.NOT_ENABLED:
        return "not opted in" if assessment.could_opt_in else "opted out"
    return "left alone" if assessment.plan.skipped else "with no delay"
