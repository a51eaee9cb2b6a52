"""`endopy run`: from a study's files to a report."""

import sys
from collections.abc import Callable
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_FILE = click.Path(dir_okay=False, path_type=Path)


class _Option(click.Option):
    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class _Sectioned(click.Command):
    """Takes its defaults from `Study`, which also checks the ranges, and lists its options under headings."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        from endopy.study.options import Study

        ctx.default_map = {
            own.name: own.default for own in fields(Study) if own.default not in (MISSING, None)
        }
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(getattr(option, "section", "Other"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=26)


def _section(title: str) -> Callable[..., Callable[[F], F]]:
    def option(name: str, help: str, **settings: Any) -> Callable[[F], F]:
        return click.option(name, cls=_Option, section=title, help=help, show_default=True, **settings)

    return option


_study, _reading, _taxa = _section("The study"), _section("Reading files"), _section("Preparing taxa")
_design, _method, _second = (
    _section("The comparison"),
    _section("Model and rules"),
    _section("A second cohort"),
)

out_option = _study("--out", "The folder for the results.", required=True, type=Path, metavar="DIR")
overwrite_option = _study("--overwrite", "Replace earlier results in that folder.", is_flag=True)
quiet_option = _section("Other")("--quiet", "Show no progress.", is_flag=True)


@click.command(cls=_Sectioned)
@click.argument("table", type=_FILE)
@_study("--target", "The column to explain: classes, a number or an event.", required=True, metavar="COLUMN")
@_study("--time", "For survival: the time to the event in --target, or to censoring.", metavar="COLUMN")
@_study("--exposure", "For counts in --target: what each was counted over, such as years.", metavar="COLUMN")
@_study("--metadata", "The sample sheet. Its other columns are screened as confounders.", type=_FILE)
@_study("--taxonomy", "The lineage of each feature ID in TABLE.", type=_FILE)
@out_option
@overwrite_option
@_design(
    "--class-pos",
    "The class to explain. By default the one of two that does not read as a control, or each of more.",
    metavar="LABEL",
)
@_design("--reference", "The class to compare with, in place of all the rest.", metavar="LABEL")
@_design(
    "--where",
    "Use only these samples: site=ileum,rectum or antibiotics!=yes. Repeat for more.",
    multiple=True,
    metavar="COLUMN=VALUE",
)
@_design(
    "--covariates", "Columns that every test is adjusted for: age,sex.", multiple=True, metavar="COLUMNS"
)
@_design(
    "--cohort",
    "The column of cohorts. Tests are stratified by it, and each is left out in turn for a score.",
    metavar="COLUMN",
)
@_design("--groups", "The column of subjects or pairs. By default it is looked for.", metavar="COLUMN")
@_design("--independent", "Look for no subjects: each sample is of another one.", is_flag=True)
@_design("--exclude", "Columns or prepared taxa not to use or screen.", multiple=True, metavar="COLUMNS")
@_design("--fdr", "The expected share of false findings.", type=float, metavar="SHARE")
@_taxa(
    "--abundances/--plain",
    "Whether TABLE holds abundances. By default its names and numbers decide.",
    default=None,
)
@_taxa("--lineage-ranks", "The rank of each name in a lineage, if the names do not show it.", metavar="RANKS")
@_taxa("--ranks", "From domain to strain, or asv.  [default: family,genus,species]", metavar="RANKS")
@_taxa(
    "--stacked/--unstacked",
    "Whether a row includes the rows below it, as in MetaPhlAn. By default the numbers decide.",
    default=None,
)
@_taxa("--shares/--no-shares", "Divide by each sample's total.")
@_taxa("--min-prevalence", "Keep taxa found in this share of the samples.", type=float, metavar="SHARE")
@_taxa("--unnamed", "Reads with no name at a rank, as one group under each parent.", metavar="[keep|drop]")
@_taxa("--keep-duplicates", "Keep taxa with equal values, like a genus and its only species.", is_flag=True)
@_taxa("--as-is", "Use the table's taxa and values unchanged.", is_flag=True)
@_taxa("--aggregate-taxa", "In the network, join weak taxa to their genus or family.", is_flag=True)
@_method("--model", "A fitted model (.json, .ubj, .txt, .cbm, .rds), in place of a new forest.", type=_FILE)
@_method("--trees", "Trees in the new forest.", type=int, metavar="N")
@_method(
    "--select",
    "Features that a first forest picks, from a table of over twice as many. 0 keeps all.",
    type=int,
    metavar="N",
)
@_method("--times", "Resamples.", type=int, metavar="N")
@_method("--p", "Share of the samples in a resample.", type=float, metavar="SHARE")
@_method(
    "--k",
    "Cut each number into this many levels. By default the model's cuts are kept.",
    type=int,
    metavar="N",
)
@_method("--alpha-error", "Expected number of false rules.", type=float, metavar="X")
@_method("--pi-thr", "Share of the resamples that must select a rule.", type=float, metavar="SHARE")
@_method("--seed", "Seed of the forest, folds and resamples.", type=int, metavar="N")
@_method("--n-jobs", "Threads; -1 is all cores.", type=int, metavar="N")
@_second(
    "--validate", "Its table. The rules are checked on it, with the first cohort's taxa and cuts.", type=_FILE
)
@_second("--validate-metadata", "Its sample sheet, if not --metadata.", type=_FILE)
@_second("--validate-taxonomy", "Its taxonomy, if not --taxonomy.", type=_FILE)
@_reading("--id-column", "The column of sample IDs.", metavar="COLUMN")
@_reading(
    "--samples-in",
    "Where TABLE has its samples, if the IDs leave that open.",
    type=click.Choice(["rows", "columns"]),
)
@_reading("--sheet", "The worksheet of TABLE.", metavar="NAME")
@_reading("--metadata-sheet", "The worksheet of --metadata.", metavar="NAME")
@_reading("--encoding", "Of a text file that is in none of UTF-8, UTF-16 and cp1252.", metavar="NAME")
@_reading("--decimal", "The decimal mark, if the numbers leave it open.", type=click.Choice([".", ","]))
@_reading(
    "--missing",
    "A label that means no value, in place of NA and the like. Repeat for more.",
    multiple=True,
    metavar="LABEL",
)
@_reading(
    "--categorical",
    "A column of labels that look like numbers. Repeat for more.",
    multiple=True,
    metavar="COLUMN",
)
@quiet_option
def run(out: Path, overwrite: bool, quiet: bool, **options: Any) -> None:
    """Find which features go with an outcome, and which act together.

    TABLE holds abundances from MetaPhlAn, QIIME 2, BIOM, DADA2 or phyloseq, or any plain columns, as CSV,
    TSV, Excel, Parquet, .biom or .qza. Every feature is tested, and the findings are screened for
    confounders. A random forest gives a score and stable rules. All is written as tables, figures and report.html.

    \b
    Examples:
      endopy run taxa.tsv --metadata samples.tsv --target disease --out results
      endopy run table.csv --target yield --model model.json --out results
    """
    run_and_summarise(options, out, overwrite, quiet)


def run_and_summarise(options: dict[str, Any], out: Path, overwrite: bool, quiet: bool) -> None:
    """Run a study, with progress on standard error and the summary on standard output."""
    from endopy import study

    def say(line: str) -> None:
        click.echo(f"{line} ...", err=True)

    given = study.Study(**options)
    if not quiet and sys.stderr.isatty():  # `study.run` first imports its libraries, which can take seconds.
        say("Starting")
    findings = study.run(given, out, overwrite=overwrite, progress=False if quiet else say)
    click.echo(study.summarise(findings))
    click.echo(f"Report: {click.format_filename(out / 'report.html')}")
