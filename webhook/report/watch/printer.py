"""Prints a watch as it goes: records on standard output, and all else on standard error."""

import json
import sys
from collections.abc import Sequence

import typer

from webhook.report.errors import complain
from webhook.report.findings import count
from webhook.report.terminal import Terminal, is_interactive
from webhook.report.watch.json import record_json
from webhook.report.watch.live import LiveView
from webhook.report.watch.text import notice_sentence, record_lines, summary_lines
from webhook.termination.monitor import Monitor
from webhook.termination.records import ShutdownRecord
from webhook.termination.summary import WatchSummary
from webhook.wording import some


class WatchPrinter:
    def __init__(self, monitor: Monitor, as_json: bool) -> None:
        self._monitor, self._as_json = monitor, as_json
        self._terminal = Terminal.detect()
        interactive = is_interactive(sys.stdout)
        self._live = LiveView(self._terminal) if interactive and not as_json else None

    def begin(self, namespace: str | None, labels: str | None) -> None:
        pods = count(self._monitor.pod_count, "running pod")
        chosen = f" with the labels {labels}" if labels else ""
        complain(f"watching {pods}{chosen} in {namespace or 'all namespaces'}; times are in UTC")

    def show(self, records: Sequence[ShutdownRecord]) -> None:
        notices = self._monitor.notices()
        if self._live and (records or notices):
            self._live.erase()
        for notice in notices:
            complain(notice_sentence(notice))
        for record in records:
            if self._as_json:
                typer.echo(json.dumps(record_json(record)))
            else:
                self._terminal.write(record_lines(self._terminal, record))
        if self._live:
            self._live.draw(self._monitor)

    def end(self, summary: WatchSummary) -> None:
        if self._live:
            self._live.erase()
        if not self._as_json:
            self._terminal.write(summary_lines(self._terminal, summary))
        stopping = sorted(f"{p.workload.namespace}/{p.name}" for p in self._monitor.stopping())
        if stopping:
            complain(f"still stopping, and so without a record: {some(stopping)}")
