"""`endopy aln`: the ALN shell language, from a file or typed."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click


def _typed(usage: str) -> Iterator[str]:
    """The lines of standard input, with a prompt in a terminal. `help` is answered here."""
    terminal = sys.stdin.isatty()
    if terminal:
        with suppress(ImportError):  # Importing it gives `input` a history; Windows has none.
            import readline  # noqa: F401
        click.echo("The ALN shell. Type help for the commands, and quit to leave.")
    with suppress(EOFError):
        while True:
            line = input("aln> " if terminal else "")
            if line.strip().lower() == "help":
                click.echo(usage)
                line = ""
            yield line


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def aln(file: Path | None) -> None:
    """Run a shell FILE that trains and evaluates adaptive logic networks.

    The file has one command a line. File names are relative to its folder. Without FILE, an interactive
    shell starts, which `quit` ends.

    \b
      LoadADL "F"                        define the ALNs of an .adl file
      a.Train(epochs, rms, rate, "DATA") train, or go on training
      a.Eval(var, levels, "IN", "OUT")   compute a variable for each row
      DTREE t(a, var, depth)             convert to a decision tree
      t.Eval("IN", "OUT")                evaluate the decision tree
      a.Write("F"), t.Write("F")         save an .aln or a .dtr file
      LoadALN a "F", LoadDTREE t "F"     read them back
      Seed N                             fix the randomness (default 0)
      run "F"                            run another shell file
    """
    from endopy.neural.aln.shell import Session

    session = Session(click.echo, lambda warning: click.echo(f"Warning: {warning}", err=True))
    if file is not None:
        session.run(file)
        return
    lines = _typed(click.get_current_context().get_help())
    if (
        session.interact(lines, lambda cause: click.echo(f"Error: {cause}", err=True))
        and not sys.stdin.isatty()
    ):
        sys.exit(1)
