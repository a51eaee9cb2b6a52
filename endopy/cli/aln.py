"""`endopy aln`: run a file of the ALN shell language."""

from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def aln(file: Path) -> None:
    """Run a shell FILE that trains and evaluates adaptive logic networks.

    The file has one command a line. File names are relative to its folder.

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

    Session(click.echo, lambda warning: click.echo(f"Warning: {warning}", err=True)).run(file)
