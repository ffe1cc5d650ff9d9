"""The lines that a command writes to standard error."""

import typer


def complain(message: str) -> None:
    """Write one line to standard error. Control characters in it are shown, not obeyed."""
    from webhook.planner import printable

    typer.echo(f"lameduck: {printable(message)}", err=True)
