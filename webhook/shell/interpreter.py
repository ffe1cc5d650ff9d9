"""Follows every path through a script without running any of it.

Commands are taken to succeed, except tests and whatever stands in a condition, which may go
either way. Whatever is not understood takes no certain time, and may end the script if it could.
"""

from functools import reduce

from msgspec.structs import replace

from webhook.programs import command_lead, limiting_variable
from webhook.shell import commands, syntax
from webhook.shell.builtins import builtin
from webhook.shell.commands import ASSIGNMENT, Arguments, starts_with_program
from webhook.shell.cost import (
    MAX_SCRIPT,
    CostBudget,
    Depth,
    UnreadableError,
    check_names,
)
from webhook.shell.expansion import OWN_PID, Environment, Expander, fallback_interval
from webhook.shell.parser import parse
from webhook.shell.paths import (
    Flow,
    Outcomes,
    Path,
    Scope,
    as_process,
    either,
    join,
    may_exit,
    pop,
)
from webhook.shell.steps import Program, ShellText, Step, price
from webhook.shell.syntax import Node, Word

_EXITS = {Flow.OK: Flow.EXITED_OK, Flow.FAILED: Flow.EXITED_FAILED}


class Shell:
    """Follows one hook: the kubelet's exec, and every shell that it starts."""

    def __init__(self, words: Expander, budget: CostBudget, seen: list[Arguments]) -> None:
        self._words = words  # of the shell or function at hand
        self._budget = budget
        self._depth = Depth()
        self._seen = seen  # the other programs, in the order met
        self._in_condition = False

    def run(self, step: Step, path: Path) -> Outcomes:
        """The one way to take a step, and so the one place where the reader pays."""
        self._budget.spend(price(step, path.scope, self._words))
        with self._depth:
            if isinstance(step, Program):
                return self._program(step.argv, path, step.exported)
            if isinstance(step, ShellText):
                return self._parsed(step, path)
            if not isinstance(step, syntax.Simple):
                return self._compound(step, path)
            outcomes = self._simple(step, path)
        if self._in_condition and (ended := pop(outcomes, Flow.OK, Flow.FAILED)):
            outcomes |= either(ended)
        return outcomes

    def _program(self, argv: Arguments, path: Path, exported: Environment) -> Outcomes:
        name, arguments = commands.program_name(argv[0]), argv[1:]
        if name == "sleep":
            return self._sleep(arguments, path)
        if name == "timeout" and (timeout := commands.timeout(arguments)):
            return self._timeout(timeout, path, exported)
        if name in commands.READABLE_SHELLS and (script := commands.inline_script(arguments)):
            return self._shell(script, name == "bash", path, exported)
        if name == "env" and arguments and (pair := ASSIGNMENT.match(arguments[0] or "")):
            return self.run(Program(["env", *arguments[1:]], {**exported, pair[1]: pair[2]}), path)
        if (name == "env" or name in commands.PREFIXES) and starts_with_program(arguments):
            return self.run(Program(arguments, exported), path)
        if name == "false":
            return {Flow.FAILED: path.act()}
        if name in commands.TESTS or argv[-1] == "]]":
            return either(path.act())
        self._seen.append(argv)
        if name in ("kill", "pkill", "killall"):
            path = replace(path, jobs_until=0)
            if OWN_PID in arguments or arguments[-1:] in (["0"], ["-1"]):
                return may_exit(path.act())
        if lead := command_lead(argv):
            return {Flow.OK: path.sleep(lead).act(known=False)}
        if variable := limiting_variable(argv):
            limit = commands.interval(self._words.inherited(variable, path.scope, exported))
            return {Flow.OK: path.act(limit is not None, limit or 0)}
        return {Flow.OK: path.act(known=name in commands.QUICK)}

    def _sleep(self, arguments: Arguments, path: Path) -> Outcomes:
        times = [commands.interval(argument) for argument in arguments]
        if times and None not in times:
            return {Flow.OK: path.sleep(sum(time or 0 for time in times))}
        unknown = path.act(known=False)
        return {Flow.OK: unknown} if None in arguments else either(unknown)

    def _timeout(self, timeout: commands.Timeout, path: Path, exported: Environment) -> Outcomes:
        inner = self.run(Program(timeout.command, exported), Path(path.scope))
        run = reduce(Path.merge, inner.values())
        limit = timeout.limit or run.slept + run.shown  # 0 turns the limit off
        slept = min(run.slept, limit)
        ends_sooner = run.known and run.slept + run.shown <= limit
        longest = run.slept + run.shown if ends_sooner else limit + timeout.kill_after
        after = path.sleep(min(run.lead, limit))
        after = after.act(run.known or timeout.limit > 0, longest - slept)
        after = after.sleep(slept - min(run.lead, limit))
        after = replace(after, limited=after.limited + slept)
        expires = timeout.limit and run.slept + run.shown >= limit
        return either(after) if expires else dict.fromkeys(inner, after)

    def _shell(
        self, script: commands.InlineScript, bash: bool, path: Path, exported: Environment
    ) -> Outcomes:
        if len(script.text) > MAX_SCRIPT:
            raise UnreadableError
        env, scope = self._words.for_child(path.scope, exported)
        start = replace(path, scope=replace(scope, errexit=script.errexit), jobs_until=0)
        parent = self._words, self._in_condition
        self._words, self._in_condition = Expander(env, script.parameters), False
        outcomes = self.run(ShellText(script.text, bash), start)
        self._words, self._in_condition = parent
        return as_process(outcomes, path.scope)

    def _parsed(self, source: ShellText, path: Path) -> Outcomes:
        script = parse(source.text, source.bash)
        check_names(script.volatile)
        self._words = replace(self._words, volatile=script.volatile)
        return self.run(script.body, path)

    def _compound(self, node: Node, path: Path) -> Outcomes:
        match node:
            case syntax.Block(commands):
                outcomes = {Flow.OK: path}
                for command in commands:
                    if not (start := pop(outcomes, Flow.OK, Flow.FAILED)):
                        break
                    join(outcomes, self._statement(command, start))
                return outcomes
            case syntax.AndOr(first, rest):
                outcomes = self.run(first, path)
                for number, (operator, command) in enumerate(rest, start=1):
                    if start := pop(outcomes, Flow.OK if operator == "&&" else Flow.FAILED):
                        run = self._statement if number == len(rest) else self.run
                        join(outcomes, run(command, start))
                return outcomes
            case syntax.Effect(cause, command):
                start = path.act(known=not cause.runs)
                outcomes = self.run(command, start)
                return join(outcomes, may_exit(start)) if cause.may_abort else outcomes
            case syntax.Pipeline(commands):
                return self._pipeline(commands, path.act())
            case syntax.Not(command):
                return self._condition(command, path)
            case syntax.Background(command):
                job = reduce(Path.merge, self.run(command, path).values())
                started = path.act(known=False)
                return {Flow.OK: replace(started, jobs_until=max(path.jobs_until, job.slept))}
            case syntax.Subshell(body):
                return as_process(self.run(body, replace(path, jobs_until=0)), path.scope)
            case syntax.If(branches, otherwise):
                return self._if(branches, otherwise, path)
            case syntax.Case(bodies, exhaustive):
                outcomes = {} if exhaustive else {Flow.OK: path.act()}
                return reduce(join, (self.run(body, path.act()) for body in bodies), outcomes)
            case syntax.While(condition, body):
                return self._loop(condition, body, path)
            case syntax.For(name, items, body):
                return self._for(name, items, body, path)
            case syntax.Function(name, body):
                return {Flow.OK: path.within(path.scope.define(name, body))}
        return either(path.act())

    def _statement(self, node: Node, path: Path) -> Outcomes:
        """Run a command whose failure ends the script under `set -e`."""
        outcomes = self.run(node, path)
        failed = outcomes.get(Flow.FAILED)
        exempt = self._in_condition or isinstance(node, syntax.AndOr | syntax.Not)
        if failed and failed.scope.errexit and not exempt:
            join(outcomes, {Flow.EXITED_FAILED: failed})
        return outcomes

    def _condition(self, node: Node, path: Path) -> Outcomes:
        outer, self._in_condition = self._in_condition, True
        outcomes = self.run(node, path)
        self._in_condition = outer
        if ended := pop(outcomes, Flow.OK, Flow.FAILED):
            outcomes |= either(ended)
        return outcomes

    def _if(self, branches: list[tuple[Node, Node]], otherwise: Node, path: Path) -> Outcomes:
        outcomes: Outcomes = {}
        for condition, body in branches:
            tested = self._condition(condition, path)
            after = pop(tested, Flow.OK, Flow.FAILED)
            join(outcomes, tested)
            if not after:
                return outcomes
            path = after
            join(outcomes, self.run(body, path))
        return join(outcomes, self.run(otherwise, path))

    def _pipeline(self, commands: list[Node], path: Path) -> Outcomes:
        start = replace(path, jobs_until=0)
        stages = [as_process(self.run(command, start), path.scope) for command in commands]
        runs = [reduce(Path.merge, stage.values()) for stage in stages]
        slept = max(run.slept for run in runs)
        longest = max(run.slept + run.shown for run in runs)
        # The later stages end with their input, so a limit on the first bounds them all.
        known = all(run.known for run in runs) or (runs[0].known and runs[0].shown > path.shown)
        limited = max(run.limited for run in runs)
        after = replace(path, slept=slept, shown=longest - slept, known=known, limited=limited)
        if any(Flow.FAILED in stage for stage in stages):  # `pipefail` may be on
            return either(after)
        return {Flow.OK: after}

    def _loop(self, condition: Node, body: Node, path: Path) -> Outcomes:
        """A loop of unknown length: no time in it is certain, but it may exit or assign."""
        path = replace(path.act(known=False), jobs_until=0)
        while True:
            inside = join(self._condition(condition, path), {Flow.OK: path})
            start = pop(inside, Flow.OK, Flow.FAILED) or path
            join(inside, self.run(body, start))
            scope = reduce(Scope.merge, (end.scope for end in inside.values()), start.scope)
            if path.scope.knows_no_more_than(scope):
                break
            path = path.within(scope)
        pop(inside, Flow.BROKE, Flow.CONTINUED)
        return {Flow.OK: path} | dict.fromkeys(inside, path)

    def _for(self, name: str, items: list[Word], body: Node, path: Path) -> Outcomes:
        values = [self._words.expand(item, path.scope) for item in items]
        if None in values:
            step = syntax.Simple([(name, (syntax.Opaque(),))], [])
            return self._loop(step, body, path)
        outcomes = {Flow.OK: path.act(known=False)}
        for value in values:
            if not (start := pop(outcomes, Flow.OK, Flow.FAILED, Flow.CONTINUED)):
                break
            join(outcomes, self.run(body, start.within(start.scope.assign({name: value}))))
        if left := pop(outcomes, Flow.BROKE, Flow.CONTINUED):
            join(outcomes, {Flow.OK: left})
        return outcomes

    def _simple(self, command: syntax.Simple, path: Path) -> Outcomes:
        if len(command.assignments) > 1 and not command.words:
            # Each may repeat the value of the one before, so each is a step with its own price.
            steps: list[Node] = [syntax.Simple([each], []) for each in command.assignments]
            return self.run(syntax.Block(steps), path)
        argv = [self._words.expand(word, path.scope) for word in command.words]
        scope, exported = path.scope, {}
        for name, word in command.assignments:
            exported[name] = self._words.expand(word, scope, split=False)
            # Before a command, whether it lasts depends on the shell and on the command.
            scope = scope.assign({name: None if argv else exported[name]})
        after = path.within(scope) if exported else path
        if not argv:
            return {Flow.OK: after}
        if argv[0] in scope.functions:
            return self._call(scope.functions[argv[0] or ""], after)
        if (
            argv[0] == "sleep"
            and argv[1:] == [None]
            and (usual := fallback_interval(command.words[1]))
        ):
            # The image may set the variable, so the fallback is likely but not certain.
            return {Flow.OK: after.act(known=False, limit=usual)}
        return self._command(argv, after, exported)

    def _call(self, body: Node | None, path: Path) -> Outcomes:
        if body is None:
            return may_exit(path.act(known=False).within(path.scope.forget()))
        outer, self._words = self._words, self._words.in_function()
        outcomes = self.run(body, path)
        self._words = outer
        if Flow.BROKE in outcomes or Flow.CONTINUED in outcomes:
            raise UnreadableError  # shells disagree on what that does
        returned = pop(outcomes, Flow.RETURNED)
        return join(outcomes, either(returned)) if returned else outcomes

    def _command(self, argv: Arguments, path: Path, exported: Environment) -> Outcomes:
        name, arguments = argv[0], list(argv[1:])
        if name == "exec" and not arguments:
            return {Flow.OK: path}
        if name == "exec":
            ends = self.run(Program(arguments, exported), path)
            return reduce(join, ({_EXITS.get(flow, flow): end} for flow, end in ends.items()))
        if name in ("command", "builtin") and starts_with_program(arguments):
            with self._depth:
                return self._command(arguments, path, exported)
        return builtin(name, arguments, path) or self.run(Program(argv, exported), path)
