"""The `lameduck` command. Each subcommand lives in the file of its name."""

from typing import Annotated

import typer

from webhook import __version__
from webhook.cli.audit import audit
from webhook.cli.drill import drill, drill_canary, drill_load
from webhook.cli.explain import explain
from webhook.cli.inject import inject
from webhook.cli.serve import serve
from webhook.cli.streams import checked_output
from webhook.cli.watch import watch
from webhook.cli.why import why
from webhook.invocation import AS_PLUGIN, LAMEDUCK

app = typer.Typer(
    help="Put a drain delay around the preStop hook that a pod already has.",
    no_args_is_help=True,
    add_completion=not AS_PLUGIN,  # A shell leaves the words after `kubectl` to kubectl.
    # Plain help starts faster, and a traceback with locals would print users' manifests.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(serve)
app.command()(explain)
app.command()(inject)
app.command()(audit)
app.command()(watch)
app.command()(why)
app.command()(drill)
app.command(hidden=True)(drill_load)
app.command(hidden=True)(drill_canary)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"lameduck {__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    with checked_output():
        app(prog_name=LAMEDUCK)
