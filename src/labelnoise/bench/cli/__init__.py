"""The `bench` command. Commands import what they need when they run, so that `--help` and `query` start fast."""

import logging
import sys

from typer import Typer

from labelnoise.errors import UserError

app = Typer(
    name="bench",
    help="Benchmark text classifiers on wrong labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, because a progress bar swaps the stream to keep itself at the bottom.
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def main(arguments: list[str] | None = None) -> None:
    logger = logging.getLogger("labelnoise")
    logger.setLevel(logging.INFO)
    logger.handlers = [_StderrHandler()]
    try:
        app(arguments, prog_name="bench")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        print(
            f"Error: {error.strerror or error}{place}. Check the path, its permissions and the free space.",
            file=sys.stderr,
        )
        sys.exit(2)
