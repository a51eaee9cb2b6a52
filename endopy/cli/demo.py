"""`endopy demo`: `endopy run` on a table that ships with scikit-learn."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from endopy.cli.run import out_option, overwrite_option, quiet_option, run_and_summarise


@click.command()
@out_option
@overwrite_option
@quiet_option
def demo(out: Path, overwrite: bool, quiet: bool) -> None:
    """Explain a forest on real data, as a first look at the results.

    The data is the Wisconsin breast cancer table of Wolberg, Street and Mangasarian, from scikit-learn: 30
    measurements of the cell nuclei in 569 biopsies. It goes through `endopy run` with its defaults.
    """
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer(as_frame=True)
    with TemporaryDirectory(prefix="endopy-") as folder:
        table = Path(folder, "breast_cancer.csv")
        cancer.data.assign(diagnosis=cancer.target_names[cancer.target]).to_csv(table, index=False)
        options = {"table": table, "target": "diagnosis", "class_pos": "malignant"}
        run_and_summarise(options, out, overwrite, quiet)
