"""Writes the list of findings from the code.

.venv/bin/python docs/list_findings.py >docs/findings.md
"""

from webhook.planner import FindingId, Severity

HEAD = """\
# Findings

<!-- docs/list_findings.py writes this page from webhook/planner/findings.py. -->

A finding has the same id and severity in every command, and its message gives the numbers.

- An **error** fails `explain`, `inject` and `audit`.
- A **warning** says that requests will be lost, a hook will fail or be cut, or a node's drain will
  hang. It fails them under `--strict`.
- **Info** says that this only may happen, or that nothing need be done. `--fail-on ID` makes any
  finding fail them.

To live with a finding, [accept it](explain.md#accepting-a-finding). The webhook sees only the pod.
It returns that pod's errors and warnings as admission warnings, and refuses a pod only for
`over-budget` under `grace-policy: deny`.

| Id | Severity | When | Cure |
|---|---|---|---|
"""


def page():
    ids = sorted(FindingId, key=lambda each: (list(Severity).index(each.severity), each))
    return HEAD + "".join(f"| `{i}` | {i.severity} | {i.when} | {i.cure} |\n" for i in ids)


if __name__ == "__main__":
    print(page(), end="")
