import pytest

from tests.support import pods
from tests.support.planner import argv_of, ids, mutate
from webhook.shell import CostBudget, read_argv
from webhook.shell.cost import MAX_SCRIPT

ENV = {"HOLD": "7", "FROM_SECRET": None, "TWO_WORDS": "1 2", "SOLR_STOP_WAIT": "55"}


def read(script, shell="sh"):
    argv = [shell, "-c", script] if isinstance(script, str) else script
    return read_argv(argv, ENV, CostBudget())


@pytest.mark.parametrize(
    ("script", "sleeps", "lead"),
    [
        ("sleep 1m 30s", 90, 90),
        ("sleep .5; sleep 1.5", 2, 2),
        ("/bin/sleep '3' >/dev/null 2>&1", 3, 3),
        ("sleep \\\n 3", 3, 3),
        ("sleep 3 >/tmp/marker", 3, 0),
        ("exec sleep 3; sleep 9", 3, 3),
        ("sleep 3; env A=b nice sleep 4", 7, 7),
        ("sleep 10ms", 0, 0),
        ("sleep infinity", 0, 0),
        # Known programs that wait before they stop anything
        (["kong", "quit", "--wait=15"], 15, 15),
        ("sleep 12 && /usr/local/bin/kong quit --wait $HOLD; sleep 1", 20, 19),
        ("app; kong quit --wait=15", 15, 0),
        ("timeout 5 kong quit --wait=15", 5, 5),
        ("kong quit --wait=$FROM_SECRET", 0, 0),
        # Variables
        ("sleep $HOLD", 7, 7),
        ("HOLD=2; sleep $HOLD", 2, 2),
        ("export T=4; sleep ${T}s", 4, 4),
        ("HOLD=2 sleep $HOLD", 7, 7),
        ("sleep '$HOLD'", 0, 0),
        ("sleep $FROM_SECRET", 0, 0),
        ("sleep $TWO_WORDS", 0, 0),
        ("read HOLD; sleep $HOLD", 0, 0),
        (". /etc/profile; sleep $HOLD; sleep 2", 2, 0),
        ("if app; then HOLD=1; fi; sleep $HOLD", 0, 0),
        (": $((HOLD=1)); sleep $HOLD", 0, 0),
        ("while app; do HOLD=$X; done; sleep $HOLD", 0, 0),
        ("HOLD=1 sh -c 'sleep $HOLD'", 1, 1),
        ("HOLD=1; sh -c 'sleep $HOLD'", 0, 0),
        ("shift; sh -c 'sleep $1' sh 6", 6, 6),
        (["sh", "-c", 'sleep "$1"', "sh", "6"], 6, 6),
        (["sh", "-c", 'shift; sleep "$1"', "sh", "6", "1"], 0, 0),
        (["bash", "-euo", "pipefail", "-c", "sleep 2"], 2, 2),
        (["bash", "-nc", "sleep 2"], 0, 0),
        # Control flow
        ("app || exit 1; sleep 5", 5, 0),
        ("app && exit 0; sleep 5", 0, 0),
        ("[ -f x ] && sleep 5", 0, 0),
        ("[ -f x ] || exit; sleep 5", 0, 0),
        ("set -e; [ -f x ]; sleep 5", 0, 0),
        ("set -e; [ -f x ] && app; sleep 5", 5, 0),
        ("false && sleep 5", 0, 0),
        ("! app && sleep 5", 0, 0),
        ("sleep() { :; }; sleep 5", 0, 0),
        ("sleep 2 | app", 2, 0),
        ("sleep 5 & kill $!; wait", 0, 0),
        ("kill $$; sleep 5", 0, 0),
        ("eval exit; sleep 5", 0, 0),
        ('eval "$(app env)"; sleep $HOLD; sleep 5', 5, 0),
        (["zsh", "-c", "sleep 5; app"], 5, 5),
        ("sleep 5 && app &", 0, 0),
        # A compound command is one step, in which no sleep is certain.
        ("sleep 1; { sleep 2; }; sleep 3", 4, 1),
        ("for n in 1 2; do sleep 9; done; sleep 3", 3, 0),
        ("case $X in a) sleep 4;; b|*) app;; esac; sleep 3", 3, 0),
        ("set -e; while [ -f x ]; do sleep 1; done; sleep 5", 5, 0),
        ("set -e; if app; then [ -f x ]; fi; sleep 5", 0, 0),
        ("sleep 1; if (app) then exit; fi; sleep 5", 1, 1),
        (["bash", "-c", "(( HOLD > 9 )) && sleep 5"], 0, 0),
        ("log() { echo $1; return; }; log bye; sleep $HOLD", 7, 0),
        ("die() { exit 1; }; sleep 2; [ -f x ] || die; sleep 5", 2, 2),
        ("f() { T=1; }; T=5; f; sleep $T", 0, 0),
        ("HOLD=${HOLD:-5}; echo $((HOLD2 * (1 + 2))); sleep $HOLD", 7, 0),
        # Text that is not a command
        ("cat <<EOF\nsleep 9\nEOF\nsleep 1", 1, 0),
        ("cat <<-'EOF'\n\tsleep 9\n\tEOF\nsleep 1", 1, 0),
        ("echo a#b; sleep 1 # sleep 9", 1, 0),
        ('echo "$(echo ")"; sleep 9)"; sleep 1', 1, 0),
        ("sleep 5; fi", 0, 0),
        # Outside bash, `&>` puts the command in the background.
        ("sleep 5 &>/dev/null", 0, 0),
        (["bash", "-c", "sleep 5 &>/dev/null"], 5, 5),
        (["bash", "-c", "a=(1 2); cat <<<x <(b); function f { :; }; f; sleep 2"], 2, 0),
        ("echo ${A[0]}; sleep 5", 0, 0),
    ],
)
def test_what_certainly_sleeps(script, sleeps, lead):
    reading = read(script)
    assert (reading.sleeps, reading.lead) == (sleeps * 1000, lead * 1000)


@pytest.mark.parametrize(
    ("script", "longest", "known"),
    [
        ("kill 1; sleep 3", 3, True),
        ("app; sleep 3", 3, False),
        ("while true; do sleep 1; done", 0, False),
        (["/stop.sh"], 0, False),
        (["timeout", "-s", "KILL", "-k", "5", "1m", "/stop.sh"], 65, True),
        (["timeout", "0", "/stop.sh"], 0, False),
        ("timeout 60 sleep 5", 5, True),
        ("sleep 5; timeout 20 app", 20, False),
        ("timeout 5 app; sleep 40", 40, False),
        ("timeout 5 app; timeout 20 app", 25, True),
        ("timeout 20 sh -c 'sleep 5; app'", 20, True),
        ("timeout 20 app | tee log", 20, True),
        ("timeout 20 app; other", 20, False),
        (["/opt/solr/bin/solr", "stop"], 55, True),
        ("SOLR_STOP_WAIT=9 solr stop", 9, True),
        ("sleep ${UNSET:-40}", 40, False),
    ],
)
def test_the_limit_that_the_spec_shows(script, longest, known):
    reading = read(script)
    assert (reading.longest, reading.known) == (longest * 1000, known)


@pytest.mark.parametrize(
    "script",
    [
        "sleep 20; " + "a " * 9000,
        "sleep 20; " + "(" * 5000,
        "sleep 20; echo " + "$(" * 40 + ")" * 40,
        "sleep 20; echo " + '"${a:-' * 2000,
        "sleep 20; " + "env " * 3000 + "app",
        "sleep 20; " + "f() " * 3000,
    ],
    ids=lambda script: script[10:30],
)
def test_a_hook_past_a_bound_is_unknown_and_still_wrapped(script):
    hook = ["sh", "-c", script]
    stored, plan = mutate(pods.pod(pods.container(hook), settings={"enabled": "true"}))
    assert argv_of(stored)[2].endswith("sleep 10") and argv_of(stored)[3:] == ["lameduck", *hook]
    assert ids(plan) == ["grace-extended", "hook-time-unknown"]


def test_the_longest_script_is_read_if_it_is_written_as_people_write():
    line = 'if [ -f "$DATA_DIR/node.pid" ]; then echo "stopping $HOSTNAME" >&2; appctl leave; fi\n'
    script = line * (MAX_SCRIPT // len(line) - 1) + "sleep 20"
    assert read(script).sleeps == 20_000


def test_the_hooks_of_one_pod_share_one_budget():
    hook = ["sh", "-c", "sleep 20; " + "kill 1; " * 500]
    containers = [pods.container(hook, name=f"c{n}") for n in range(6)]
    _, plan = mutate(pods.pod(*containers, settings={"enabled": "true"}))
    assert [c.timing.hook_known for c in plan.containers] == [True] * 4 + [False] * 2


def test_a_command_that_waits_first_is_more_than_a_sleep():
    for hook in (["kong", "quit", "--wait=15"], "kong quit --wait=15"):
        assert not read(hook).only_sleeps and not read(hook).known


def test_a_message_names_the_program_but_none_of_its_arguments():
    assert read("echo bye; /opt/appctl stop --token hunter2").program == "appctl stop"
    assert read(["appctl", "hunter2"]).program == "appctl"


@pytest.mark.parametrize(
    ("hook", "after"),
    [
        (["solr", "stop", "-p", "8983"], 0),
        (["/wait-shutdown"], 0),
        ("sleep 5; echo bye; nginx -s quit; sleep 5", 5000),
        ("kill -s TERM $(pidof app)", 0),
        ("curl -X POST localhost:15020/quitquitquit", 0),
        ("touch /tmp/stop", None),
        ("kill -USR1 1", None),
        ("pkill --signal HUP app", None),
        ("app announce; sleep 20; app stop", 20_000),
        (["contour", "envoy", "shutdown"], None),
        (["/hooks/pre-stop.sh"], None),
        ("sleep 5", None),
    ],
)
def test_when_a_hook_stops_the_server(hook, after):
    assert read(hook).stops_after == after
