"""The `endopy` command. Each subcommand imports the heavy libraries only when it runs."""

import atexit
import gc
from typing import Any

import click

from endopy import __version__
from endopy._utils.errors import EndopyError
from endopy.cli.aln import aln
from endopy.cli.compare import compare
from endopy.cli.demo import demo
from endopy.cli.run import run
from endopy.cli.trepan import trepan

# At Python's default of 700, the garbage collector walks the objects of the imported libraries again and again, and
# once more at exit. Together that is a fifth of a study's time. The imports make about 400,000.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class _Commands(click.Group):
    """Reports a user's mistake as one line and a non-zero status. A bug keeps its traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        usual = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (EndopyError, OSError) as error:
            raise click.ClickException(str(error)) from error
        finally:
            gc.set_threshold(*usual)


@click.group(
    cls=_Commands,
    commands=[run, demo, compare, trepan, aln],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Find which features go with an outcome, which act together, and a few rules that say so."""
