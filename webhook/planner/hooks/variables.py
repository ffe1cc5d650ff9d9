"""What a shell does to a container's variables, and what they do to the shell."""

import re

from webhook.pod import Container
from webhook.shell.commands import program_name

# What each shell sets or drops as it starts. Prompts and `_` mean nothing to another program.
_DASH_SETS = frozenset({"IFS", "LINENO", "OPTIND", "PPID", "PWD"})
_BUSYBOX_SETS = _DASH_SETS | {"SHLVL"}
_BASH_SETS = _BUSYBOX_SETS | {
    *("BASH", "BASHOPTS", "BASHPID", "BASH_ARGV0", "BASH_COMMAND", "BASH_EXECUTION_STRING"),
    *("BASH_SUBSHELL", "BASH_VERSINFO", "BASH_VERSION", "COMP_WORDBREAKS", "EPOCHREALTIME"),
    *("EPOCHSECONDS", "HISTCMD", "OLDPWD", "OPTERR", "RANDOM", "SHELLOPTS", "SRANDOM"),
}
_SETS = {
    "dash": _DASH_SETS,
    "ash": _BUSYBOX_SETS,
    "busybox": _BUSYBOX_SETS,
    "bash": _BASH_SETS,
    "sh": _BASH_SETS | {"POSIXLY_CORRECT"},  # it may be any of the others
}

# Options in SHELLOPTS that change nothing in a wrapper.
_HARMLESS = frozenset(
    {"", "braceexpand", "errtrace", "functrace", "hashall", "interactive-comments", "xtrace"}
)
# Bash takes functions from its environment, and one of these would replace a command of ours.
_COMMANDS = (
    ": [ break cat command echo eval exec exit export false grep kill ls read return sed set "
    "shift sleep tr trap true unset wait"
)
_FUNCTIONS = frozenset(
    f"BASH_FUNC_{command}{suffix}" for command in _COMMANDS.split() for suffix in ("%%", "()")
)
_NUMBER = re.compile(r"[0-9]{1,9}")

# For variables of the image or of envFrom, which the spec does not show and which may be secret.
# dash comes with GNU's env, whose -S fills in values itself, so no command line ever holds one.
RESCUE = r"""# dash drops variables such as a.b. Keep them for the hook.
keep() { set -- lameduck_v$((lameduck_v += 1)) "$1"
  export "$1=$2" lameduck_env="-u $1 ${lameduck_env:--u lameduck_env --} \${$1}"; }
{ /usr/bin/env -S /bin/true && eval "$(LC_ALL=C /bin/sed -z \
  "/^[A-Za-z_]\w*=/d; s/'/'\\\\''/g; s/^/keep '/; s/$/';/" /proc/$$/environ)"; } 2>/dev/null"""
WITH_THE_RESCUED = '[ "$lameduck_env" ] && exec /usr/bin/env -S "$lameduck_env" "$@"'


class Variables:
    """The variables that a container's spec shows, as one shell would meet them."""

    def __init__(self, container: Container, shell: tuple[str, ...]) -> None:
        self._container = container
        self._shell = program_name(shell[0])
        self.values = container.literal_env()

    def disturbing(self) -> tuple[str, ...]:
        """The names that the shell must not see."""
        names = []
        if self._shell in ("sh", "dash") and self._optind_stops_dash():
            names.append("OPTIND")
        if self._shell in ("sh", "bash"):
            if self._has_harmful_options():
                names.append("SHELLOPTS")
            names += [name for name in ("BASHOPTS", "FUNCNEST") if name in self.values]
            names += sorted(_FUNCTIONS.intersection(self.values))
        if self._shell == "bash" and self.values.get("BASH_ENV", "") != "":
            names.append("BASH_ENV")  # bash would run that file, unless it is started as sh
        return tuple(names)

    def lost(self) -> list[str]:
        """The names whose values the shell would not pass on as they are."""
        sets = _SETS[self._shell]
        prefixes = [source.prefix for source in self._container.env_from or () if source.prefix]
        names = [*self.values, *prefixes]
        if (
            sets.isdisjoint(names)
            and all(map(str.isidentifier, names))
            and "".join(names).isascii()
        ):
            return []  # as for nearly every container
        return [
            name for name in names if (name in sets and name in self.values) or self._drops(name)
        ]

    def may_lose_unseen(self, known_image: bool) -> bool:
        """Only dash drops any: BusyBox does in Debian's build alone. Known images set none."""
        return self._shell in ("sh", "dash") and bool(self._container.env_from or not known_image)

    def _drops(self, name: str) -> bool:
        """Any shell but bash may drop a name like `a.b`."""
        return self._shell != "bash" and not (name.isidentifier() and name.isascii())

    def _optind_stops_dash(self) -> bool:
        return not _NUMBER.fullmatch(self.values.get("OPTIND", "1") or "")

    def _has_harmful_options(self) -> bool:
        options = self.values.get("SHELLOPTS", "")
        return options is None or not _HARMLESS.issuperset(options.split(":"))
