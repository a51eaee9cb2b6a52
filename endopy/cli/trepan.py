"""`endopy trepan`."""

from pathlib import Path

import click


@click.command(short_help="Run a TREPAN command file: a decision tree from a neural network.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def trepan(file: Path) -> None:
    """Run the TREPAN command FILE, one command a line. Paths in it are relative to the working directory.

    \b
    For example:
      get attributes heart.attr
      get training_examples heart.train.pat
      get network heart
      set tree_size_limit 10
      trepan
      test_fidelity
      print_tree
    """
    from endopy.neural.trepan.commands import Interpreter

    Interpreter(lambda text: click.echo(text, nl=False)).run(file)
