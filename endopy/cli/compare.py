"""`endopy compare`."""

from pathlib import Path
from typing import Any

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(short_help="Check endopy against the real endoR, on your own model and table.")
@click.argument("table", type=_FILE)
@click.option("--model", type=_FILE, required=True, help="The fitted model: .json, .ubj, .txt, .cbm or .rds.")
@click.option("--target", required=True, metavar="COLUMN", help="The column to explain.")
@click.option("--metadata", type=_FILE, help="The sample sheet that holds the target, if TABLE does not.")
@click.option("--class-pos", metavar="LABEL", help="The class to explain, against the rest.")
@click.option(
    "--ntree", type=int, metavar="N", help="Use the first N trees. endoR is slow, so start with a few."
)
@click.option("--maxdepth", type=int, metavar="N", help="Cut each branch at N tests.")
@click.option("--dummy-var", multiple=True, metavar="START", help="The start of a group of one-hot columns.")
@click.option("--discretize/--no-discretize", default=None, help="Cut numbers into levels. On with --times.")
@click.option("--k", type=int, metavar="N", help="Levels that a number is cut into.")
@click.option(
    "--mode", type=click.Choice(["data", "model"]), help="Cut at quantiles, or at the model's thresholds."
)
@click.option("--prune/--no-prune", default=None, help="Shorten the rules.  [default: prune]")
@click.option("--max-decay", type=float, metavar="X", help="The error that pruning may add.")
@click.option("--type-decay", type=int, metavar="N", help="1 is absolute, 2 relative.")
@click.option("--filter/--no-filter", default=None, help="Drop the least important rules.  [default: filter]")
@click.option(
    "--min-imp", type=float, metavar="SHARE", help="Keep rules with this share of the top importance."
)
@click.option("--times", type=int, metavar="N", help="Run N resamples and stability selection.")
@click.option("--p", type=float, metavar="SHARE", help="Share of the rows in a resample.")
@click.option("--alpha-error", type=float, metavar="X", help="Expected number of false rules.")
@click.option("--pi-thr", type=float, metavar="SHARE", help="Resamples that must select a rule.")
@click.option("--seed", type=int, metavar="N", help="Seed of the resamples.")
@click.option("--encoding", metavar="NAME", help="Of text that is not UTF-8, UTF-16 or cp1252.")
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the numbers leave it open."
)
def compare(
    table: Path,
    model: Path,
    target: str,
    metadata: Path | None,
    encoding: str | None,
    decimal: str | None,
    **options: Any,
) -> None:
    """Run the real endoR and endopy with compat=True on the same rules and rows, and compare every stage.

    TABLE holds the model's columns. It needs R, endoR and endopy's extra `r`. The exit status is 0 only if
    the two agree. An option that is not given has endoR's default.

    \b
    Example:
      endopy compare table.csv --model model.rds --target disease --ntree 20 --discretize --k 3
    """
    from endopy._utils.phrases import listed
    from endopy.files.joined import read_rows
    from endopy.rbridge.compare import compare_with_r

    options = {name: value for name, value in options.items() if value not in (None, ())}
    data, y, left_out = read_rows(table, target, metadata, encoding=encoding, decimal=decimal)
    for reason, ids in left_out.items():
        click.echo(f"Samples {reason}: {listed(ids, 5)}", err=True)
    if "class_pos" in options:
        labels = {str(label).removesuffix(".0"): label for label in y.unique().tolist()}
        options["class_pos"] = labels.get(options["class_pos"].removesuffix(".0"), options["class_pos"])
    comparison = compare_with_r(model, "auto", data, y, **options)
    click.echo(repr(comparison))
    raise SystemExit(0 if comparison.ok else 1)
