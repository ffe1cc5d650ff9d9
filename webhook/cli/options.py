"""What the commands share: options, exit statuses, and failing with one clear line."""

from enum import IntEnum, StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from webhook.report.errors import complain

if TYPE_CHECKING:
    from webhook.planner import Config


class ExitStatus(IntEnum):
    OK = 0
    FINDINGS = 1
    BAD_INPUT = 2


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The config file: defaults, profiles and rules."),
]
OutputOption = Annotated[Output, typer.Option("-o", "--output", help="The output format.")]
StrictOption = Annotated[bool, typer.Option("--strict", help="Exit with 1 on a warning too.")]
AssumeEnabledOption = Annotated[
    bool,
    typer.Option("--assume-enabled", help="Treat every pod as if its namespace had opted in."),
]
PathsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH...",
        help="Manifest files, folders of them, or - for standard input.",
        show_default=False,
    ),
]
DefaultNamespaceOption = Annotated[
    str,
    typer.Option(
        "-n", "--namespace", metavar="NAME", help="The namespace of objects that name none."
    ),
]


def fail(message: str, status: ExitStatus = ExitStatus.BAD_INPUT) -> NoReturn:
    complain(message)
    raise typer.Exit(status)


def read_config(path: Path | None) -> "Config":
    """The config that --config names. A bad one ends the command, naming the key."""
    from webhook.config import ConfigError, load_config

    try:
        return load_config(path)
    except ConfigError as error:
        fail(str(error))
