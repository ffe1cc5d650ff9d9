"""What a wrapper does before it lets its container stop. A new step is one class in STEPS."""

from typing import ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace

from webhook.planner.hooks.probes import CONNECTION, Probes, readiness_probes
from webhook.planner.hooks.text import Text
from webhook.planner.timing import Timing
from webhook.pod import Pod

# `now` is in hundredths of a second. `tick` sleeps for a second, and fails once it is `end`. So a
# limit holds by the clock, however slowly the node runs the loop.
_CLOCK = Text("""\
clock() { read -r now x </proc/uptime && now=${now%.*}${now#*.}; }
tick() { clock && [ $now -lt $end ] || return
  nap=1; [ $((end - now)) -ge 100 ] || nap=0.1; @tool sleep $nap; clock; }""")


class Traffic(Struct, frozen=True, gc=False):
    """What a container's steps watch."""

    pod: Pod
    ports: tuple[int, ...]
    follows: bool  # it is the main container's, and this one must not let go first
    has_company: bool  # `before` or the hook runs beside the steps


class Step(Struct, frozen=True, gc=False):
    limit: int  # the seconds that it takes at the most

    name: ClassVar[str]
    starts_at_deletion: ClassVar[bool] = False  # so with hook-first it runs beside the hook

    @classmethod
    def asked_by(cls, timing: Timing, traffic: Traffic) -> Self | None:
        raise NotImplementedError

    def shown_in(self, timing: Timing) -> Timing:
        raise NotImplementedError

    def label(self) -> str:
        """Its word in the wrapper's first line. Pods store these, so they never change."""
        return f"{self.name}={self.limit}"

    @classmethod
    def read(cls, numbers: list[int]) -> Self:
        """From the numbers in its label."""
        return cls(numbers[0])

    def opening(self, tool: str) -> str:
        """Shell text that must run before anything else does."""
        return ""

    def text(self, tool: str) -> str:
        return f"{tool} sleep {self.limit}"


class Pause(Step, frozen=True):
    name = "pause"
    starts_at_deletion = True

    @classmethod
    def asked_by(cls, timing: Timing, traffic: Traffic) -> Self | None:
        return cls(timing.pause) if timing.pause and not timing.linger else None

    def shown_in(self, timing: Timing) -> Timing:
        return replace(timing, pause=self.limit)


# The kernel counts accepted connections, as PassiveOpens. The probes earn `credit` at their own
# rate, and connections spend it, so an overdraft is traffic. It goes on for as long as each look
# finds a connection. The first look that finds none fills the credit, which probes alone can't
# overdraw. Traffic puts off the end by 4 s and twice its longest silence so far, 12 s at the most.
# With no clock, or no free PID for the subshell's own sleep, the delay is the fixed one.
_MAX_DELAY = Text("""\
( # Serve on while more connections arrive than the probes explain.
@clock
look() { while read -r row x x x x x n x; do [ "$row" != Tcp: ] || all=$n; done </proc/net/snmp
@{own_calls}  opens=$((all - own > opens ? all - own : opens)); }
stay() { end=$(($1 > limit ? limit : $1 > end ? $1 : end)); }
clock || exit
began=$now seen=$now limit=$((now + @limit)) end=0 silence=0 doubt=@doubt
full=@credit credit=@credit all=0 own=0 opens=0; stay $((now + @first_look)); look
while was=$now old=$opens; @{tell}tick; do look
@{hear}  credit=$((credit + (now - was) * @rate - (opens - old) * @connection))
  if [ $credit -lt 0 ]; then
    silence=$((silence > was - seen ? silence : was - seen)); seen=$now credit=0
    stay $((now + 400 + 2 * (silence < 400 ? silence : 400) + doubt))
  else credit=$((seen == was || credit > full ? full : credit)); fi
done ) 2>/dev/null || @tool sleep @least""")
# Containers look at different moments, so they would judge sparse traffic differently. They agree
# through /dev/shm, which a pod shares. A follower that hears nothing waits for a longer silence.
_TELL = '[ $end = "$told" ] || echo $((told = end)) >>/dev/shm/.lameduck; '
_HEAR = Text("""\
  while read -r n; do [ "$n" -gt $began ] && stay $((n + @margin)) && doubt=0; done \\
    </dev/shm/.lameduck
""")
# Over loopback, and to no port of the server, a connection is the pod's own affair: `before` calls
# an admin port, or the app its database proxy. Each lingers in the kernel's table for a minute, and
# the sum of its ports tells it from the others. One that is missed counts as traffic.
_OWN_CALLS = Text(r"""  for pair in $(@tool sed -nE '/:(@ports) /d
    s/^[^:]*: [0F]*(100007F|1000000):(....) [0F]*(100007F|1000000):(....) .*/0x\2+0x\4/p' \
    /proc/net/tcp /proc/net/tcp6); do own=$((own + ((call$(($pair)) += 1) == 1))); done
""")
_MAX_SERVER_PORTS = 100  # sed tries each of them on each socket, every second
# In hundredths of a second.
_PROBE_LATENESS = 80
_SHORTEST_LOOK = 150
_DOUBT = 2000


class MaxDelay(Step, frozen=True):
    """The pause, which goes on while new connections arrive."""

    least: int = 0
    probes: Probes = Probes()
    ports: tuple[int, ...] = ()  # the server's, if other programs of the pod may call each other
    follows: bool = False
    confers: bool = False  # with the pod's other containers

    name = "max-delay"
    starts_at_deletion = True

    @classmethod
    def asked_by(cls, timing: Timing, traffic: Traffic) -> Self | None:
        if not timing.linger:
            return None
        containers = [slot.container for slot in traffic.pod.slots()]
        probes = readiness_probes(traffic.pod, containers)
        has_callers = traffic.has_company or len(containers) > 1
        ports = traffic.ports if has_callers and len(traffic.ports) <= _MAX_SERVER_PORTS else ()
        confers = len(containers) > 1 and not traffic.pod.spec.host_ipc
        return cls(timing.max_delay, timing.pause, probes, ports, traffic.follows, confers)

    def shown_in(self, timing: Timing) -> Timing:
        return replace(timing, pause=self.least, max_delay=self.limit)

    def label(self) -> str:
        return f"{self.name}={self.least},{self.limit}"

    @classmethod
    def read(cls, numbers: list[int]) -> Self:
        return cls(numbers[-1], least=numbers[0])

    def text(self, tool: str) -> str:
        # A follower goes a second later, since the others may decide to stay at their last look.
        margin = 100 if self.follows else 0
        return _MAX_DELAY.fill(
            clock=_CLOCK.fill(tool=tool),
            tool=tool,
            own_calls=_OWN_CALLS.fill(tool=tool, ports=_hex(self.ports, "|")) if self.ports else "",
            tell=_TELL if self.confers and not self.follows else "",
            hear=_HEAR.fill(margin=margin) if self.confers else "",
            doubt=_DOUBT if self.follows else 0,
            least=self.least,
            first_look=(self.least * 100 or _SHORTEST_LOOK) + margin,
            limit=self.limit * 100,
            credit=self.probes.burst + self.probes.rate * _PROBE_LATENESS,
            rate=self.probes.rate,
            connection=CONNECTION,
        )


# Prints those of the local ports in $2 that have a socket in the state $1: 0A listens, and 01 is
# established. A peer's address has 8 or 32 digits. The smallest images have `cat`, but no grep.
_PORTS = Text(r"""ports() { table=$(@table) ip=????????
  for port in $2; do case $table in
    *:$port\ $ip:????\ $1*|*:$port\ $ip$ip$ip$ip:????\ $1*) echo $port;; esac; done; }
lameduck_ports=$(ports 0A "@ports" 2>/dev/null)""")
_EVERY_SOCKET = Text("@tool cat /proc/net/tcp /proc/net/tcp6")
# Where a process hides its files, or grep is missing, any of the node's sockets may be ours.
_OWN_SOCKETS = Text("""files=$(@tool ls -l /proc/[0-9]*/fd 2>&1)
  case $files in (*denied*) (exit 2);; (*) echo "$files" | @tool grep -o '[0-9]*]' |
    @tool tr -d ] | @tool grep -hwFf - /proc/net/tcp /proc/net/tcp6;; esac
  [ $? -lt 2 ] || @tool cat /proc/net/tcp /proc/net/tcp6""")
_WAIT = Text("""\
( # Wait until the connections to those ports have closed.
@clock
clock; end=$((now + @limit)) idle=0
while [ "$(ports 01 "$lameduck_ports")" ] && idle=0 || [ $((idle += 1)) -lt @looks ]; do
  tick || break
done ) 2>/dev/null""")


class WaitForConnections(Step, frozen=True):
    """Only a port that is listened on has inbound connections, though an outbound one may get its
    number. The listeners are noted first, since a server that drains closes them."""

    ports: tuple[int, ...] = ()
    host_network: bool = False
    follows: bool = False

    name = "wait"

    @classmethod
    def asked_by(cls, timing: Timing, traffic: Traffic) -> Self | None:
        host_network = bool(traffic.pod.spec.host_network)
        return (
            cls(timing.wait, traffic.ports, host_network, traffic.follows) if timing.wait else None
        )

    def shown_in(self, timing: Timing) -> Timing:
        return replace(timing, wait=self.limit)

    def opening(self, tool: str) -> str:
        # A follower can't see the main container's processes.
        table = _OWN_SOCKETS if self.host_network and not self.follows else _EVERY_SOCKET
        return _PORTS.fill(table=table.fill(tool=tool), ports=_hex(self.ports, " "))

    def text(self, tool: str) -> str:
        looks = 3 if self.follows else 1
        return _WAIT.fill(clock=_CLOCK.fill(tool=tool), limit=self.limit * 100, looks=looks)


class Hold(Step, frozen=True):
    """A sleep after the waits, with which a container outlasts the main one's hook."""

    name = "hold"

    @classmethod
    def asked_by(cls, timing: Timing, traffic: Traffic) -> Self | None:
        return cls(timing.hold) if timing.hold else None

    def shown_in(self, timing: Timing) -> Timing:
        return replace(timing, hold=self.limit)


# In the order in which they run.
STEPS: tuple[type[Step], ...] = (Pause, MaxDelay, WaitForConnections, Hold)


def _hex(ports: tuple[int, ...], separator: str) -> str:
    return separator.join(f"{port:04X}" for port in ports)
