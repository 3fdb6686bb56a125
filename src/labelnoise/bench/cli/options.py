"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Config = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Settings file. Default: ./bench.toml, if there is one.")
]
Database = Annotated[Path | None, Option("--db", metavar="FILE", help="Results database. Default: from the settings.")]

_AXES = "Axes (each flag repeats)"
Datasets = Annotated[list[str] | None, Option("--dataset", metavar="NAME", rich_help_panel=_AXES)]
Backbones = Annotated[list[str] | None, Option("--backbone", metavar="NAME", rich_help_panel=_AXES)]
Methods = Annotated[list[str] | None, Option("--method", metavar="NAME", rich_help_panel=_AXES)]
Noises = Annotated[
    list[str] | None, Option("--noise", metavar="NAME", help="A kind, or a mixture such as a+b.", rich_help_panel=_AXES)
]
Rates = Annotated[list[float] | None, Option("--rate", metavar="SHARE", help="0.4 is 40%.", rich_help_panel=_AXES)]
Seeds = Annotated[list[int] | None, Option("--seed", metavar="N", rich_help_panel=_AXES)]
