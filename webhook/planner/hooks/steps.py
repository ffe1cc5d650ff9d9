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
# rate, and connections spend it, so an overdraft is traffic. That puts off the end by twice the
# longest gap in the traffic so far, and two seconds. Steady traffic leaves the credit whole, so
# that the first probe after it is not taken for a straggler.
_MAX_DELAY = Text("""\
( # Serve on while more connections arrive than the probes explain.
@clock
look() { while read -r row x x x x x n x; do [ "$row" != Tcp: ] || opens=$n; done </proc/net/snmp
@{outside}}
clock || { @tool sleep @least; exit; }
end=$((now + @first_look)) limit=$((now + @limit)) seen=$now earlier=0 gap=0
full=@credit credit=@credit opens=0; look
while was=$now old=$opens; tick; do look
  credit=$(((credit < full ? credit : full) + (now - was) * @rate - (opens - old) * @connection))
  if [ $credit -lt 0 ]; then
    gap=$((gap > now - seen ? gap : now - seen)); earlier=$seen seen=$now credit=0
    next=$((now + (gap < 400 ? 2 * gap : 800) + @quiet))
    end=$((next > limit ? limit : next > end ? next : end))
  fi
  [ $((now - earlier)) -gt 250 ] || credit=$full
done )""")
# Connections that came with no packet from outside are the containers' calls to each other.
_FROM_OUTSIDE = """\
  had=$bytes bytes=0
  while read -r row n x; do case $row in lo:) ;; *:) bytes=$((bytes + n));; esac
  done </proc/net/dev
  [ $bytes = 0 ] || [ $bytes != "$had" ] || old=$opens
"""


class MaxDelay(Step, frozen=True):
    """The pause, which goes on while new connections arrive."""

    least: int = 0
    probes: Probes = Probes()
    sidecars: bool = False
    follows: bool = False

    name = "max-delay"
    starts_at_deletion = True

    @classmethod
    def asked_by(cls, timing: Timing, traffic: Traffic) -> Self | None:
        if not timing.linger:
            return None
        containers = [slot.container for slot in traffic.pod.slots()]
        probes = readiness_probes(traffic.pod, containers)
        return cls(timing.max_delay, timing.pause, probes, len(containers) > 1, traffic.follows)

    def shown_in(self, timing: Timing) -> Timing:
        return replace(timing, pause=self.least, max_delay=self.limit)

    def label(self) -> str:
        return f"{self.name}={self.least},{self.limit}"

    @classmethod
    def read(cls, numbers: list[int]) -> Self:
        return cls(numbers[-1], least=numbers[0])

    def text(self, tool: str) -> str:
        # A follower looks at other moments than the main container. It makes up for that by
        # looking a little longer, forgiving no late probe, and waiting for a longer silence.
        first_look = (self.least * 100 or 140) + (50 if self.follows else 0)
        lateness = 0 if self.follows else 100
        return _MAX_DELAY.fill(
            clock=_CLOCK.fill(tool=tool),
            tool=tool,
            outside=_FROM_OUTSIDE if self.sidecars else "",
            least=self.least,
            first_look=min(first_look, self.limit * 100),
            limit=self.limit * 100,
            credit=self.probes.burst + self.probes.rate * lateness,
            rate=self.probes.rate,
            connection=CONNECTION,
            quiet=500 if self.follows else 200,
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
        ports = " ".join(f"{port:04X}" for port in self.ports)
        return _PORTS.fill(table=table.fill(tool=tool), ports=ports)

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
