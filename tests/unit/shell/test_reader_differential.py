"""Generated scripts run for real: the reader never claims more than happened."""

import subprocess
from random import Random

import pytest

from tests.support.generate import THOROUGH
from tests.support.shells import need
from webhook.shell import CostBudget, read_argv

SEEDS = range(700 * THOROUGH)
# `sleep` records and returns. It sleeps for real only in the background, so that a script which
# does not wait for it is gone before it records.
PROGRAMS = {
    "sleep": '[ "$1" ] || exit 0\n[ $1 != 77 ] || /bin/sleep .05\necho $1 >>"$LOG"',
    "app": 'echo app >>"$LOG"',
    "coin": 'echo app >>"$LOG"; exit $(( (SEED >> $(wc -l <"$LOG") % 16) & 1 ))',
}
SIMPLE = [
    *["sleep 1", "sleep 2", "sleep 3 >/dev/null", "sleep $A", 'sleep "${B}"', "sleep ${C:-4}"] * 3,
    *["app", "app 'sleep 9'", 'app "$(app; sleep 1)"', "app `sleep 2`"] * 2,
    *["A=1", "B=$A", "A=$((B + 1))", "export B=2", "unset A", "B=$(echo 1)", "A=1 app", "C=1"],
    *[": $((A=0))", "read B </dev/null || true", "A=", ": ${A:=1}", "set -- 1", "sleep ${1:-1}"],
    *["true", "false", "exit 0", "exit 1", "set -e", "set +e", "exec app", "f", "f", "return"],
    *["break", "continue", "[ -n \"$X\" ]", "[ -z \"$X\" ]", "[[ -n $X ]]", "eval exit"],
    *["sleep 77 >/dev/null 2>&1 & app", "sleep 77 & wait", "sleep 77 &>/dev/null", "echo ${A/1/2}"],
    *["cat <<E\nsleep 9\nE\n:", "app # ; sleep 9\n:", "sh -c 'sleep $A'", "timeout 9 sleep 2"],
]  # fmt: skip
COMPOUND = [
    "@; @", "@; @", "@\n@", "@\n@", "@; @; @", "@ && @", "@ || @", "@ && @ || @", "{ @; }", "( @ )",
    "! { @; }", "{ @; } | { cat; @; }", "if coin; then @; fi", "if @; then @; else @; fi",
    "if coin; then @; elif coin; then @; else @; fi", "for A in 1 2; do @; done",
    "for n in $(echo $X); do @; done", "n=; while [ -z $n ]; do n=1; @; done",
    "case $X in a) @;; *) @;; esac", "case $X in a) @;; esac", "f() { @; }",
]  # fmt: skip


def any_script(random, depth, in_function=False):
    if depth == 0 or random.random() < 0.15:
        command = random.choice(SIMPLE)
        return "app" if in_function and command == "f" else command
    shape = random.choice(COMPOUND)
    first, *rest = shape.split("@")
    inner = in_function or shape.startswith("f()")
    return first + "".join(any_script(random, depth - 1, inner) + text for text in rest)


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_the_reader_never_claims_more_than_happened(shell, tmp_path):
    for name, body in PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    claims = exact = 0
    for seed in SEEDS:
        random = Random(seed)
        script = "f() { :; }; " + any_script(random, 2) + "\n" + any_script(random, 1)
        argv = [need(shell), random.choice(["-c", "-c", "-ec"]), script, "hook", "5"]
        reading = read_argv(argv, {"A": "5", "B": "6"}, CostBudget())
        if not reading.sleeps:
            continue
        log = tmp_path / f"{seed}.log"
        log.touch()
        env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "LOG": str(log), "A": "5", "B": "6"}
        env |= {"SEED": str(random.getrandbits(16)), **random.choice([{}, {"X": "a", "C": "0"}])}
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        subprocess.run(argv, env=env, cwd=tmp_path, timeout=20, **quiet)

        events = log.read_text().split()
        slept = sum(int(event) for event in events if event != "app")
        lead = sum(map(int, events[: [*events, "app"].index("app")]))
        assert reading.sleeps <= slept * 1000 and reading.lead <= lead * 1000, (seed, argv)
        claims += 1
        exact += reading.sleeps == slept * 1000
    # A reader that always said 0 would pass the rest.
    assert claims > len(SEEDS) / 20 and exact > claims / 2
