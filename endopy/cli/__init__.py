"""The `endopy` command. Each subcommand imports the heavy libraries only when it runs."""

from typing import Any

import click

from endopy import __version__
from endopy._utils.errors import EndopyError
from endopy.cli.aln import aln
from endopy.cli.compare import compare
from endopy.cli.demo import demo
from endopy.cli.run import run
from endopy.cli.trepan import trepan


class _Commands(click.Group):
    """Reports a user's mistake as one line and a non-zero status. A bug keeps its traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (EndopyError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[run, demo, compare, trepan, aln],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Turn a fitted model into short decision rules and a network of interacting features."""
