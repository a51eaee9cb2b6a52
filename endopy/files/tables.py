"""The functions that read a table or a sample sheet into a data frame."""

import warnings
from collections.abc import Collection, Iterable

import pandas as pd

from endopy._utils.errors import InputError
from endopy.files.layout import read_layout
from endopy.files.samples import read_samples
from endopy.files.sheet import Dialect, PathLike


def read_table(
    path: PathLike,
    *,
    taxonomy: PathLike | None = None,
    samples: Iterable[str] | None = None,
    samples_in: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """Read an abundance table, or any plain table, with its samples in rows.

    Parameters
    ----------
    path : str or path
        Delimited text (also gzipped), `.xlsx`, `.parquet`, `.biom`, `.qza` or `.rds`, as written by
        MetaPhlAn, Kraken, Bracken, HUMAnN, QIIME 2, mothur, DADA2, phyloseq or a spreadsheet.
    taxonomy : str or path, optional
        The file that gives each feature ID its lineage.
    samples : iterable of str, optional
        The sample IDs, such as the index of `read_metadata`. They settle which way round the table lies.
    samples_in : {"rows", "columns"}, optional
        Says so outright.
    sheet : str, optional
        The worksheet. By default the first that holds a table.
    encoding : str, optional
        Of a text file that is in none of UTF-8, UTF-16 and cp1252.
    decimal : {".", ","}, optional
        The decimal mark of a text file, where the numbers leave it in doubt.
    missing : collection of str, optional
        The labels that mean "no value", in place of NA, N/A, "-" and the like.
    categorical : collection of str
        Columns to keep as labels, whatever they look like.

    Returns
    -------
    pandas.DataFrame
        One row a sample, with the IDs as text in the index. Values are as in the file. A table of taxa
        gives its taxa only, with each column's lineage in ``attrs["lineages"]``;
        `endopy.study.prepare_taxa` sums them by rank.

    Examples
    --------
    >>> import pathlib, tempfile, endopy
    >>> path = pathlib.Path(tempfile.mkdtemp(), "table.csv")
    >>> _ = path.write_text("id;fat\\nA;30,5%\\nB;21%\\n")
    >>> endopy.read_table(path)["fat"].tolist()
    [30.5, 21.0]
    """
    dialect = Dialect(encoding, decimal, sheet, missing, categorical)
    ids = (
        None if samples is None else pd.Index(list(samples), name=getattr(samples, "name", None)).astype(str)
    )
    layout = read_layout(path, dialect, taxonomy=taxonomy, samples=ids, samples_in=samples_in)
    if layout.abundances is None:
        return layout.others.columns(layout.plain_columns)
    return layout.abundances


def read_metadata(
    path: PathLike,
    *,
    id_column: str | None = None,
    columns: Iterable[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """Read a sample sheet, such as QIIME 2 metadata, or the one in a phyloseq, BIOM, LEfSe or PCL file.

    Parameters
    ----------
    path : str or path
    id_column : str, optional
        By default the column with a header like `sample-id` or `#SampleID`, or else the first.
    columns : iterable of str, optional
        The columns to read. It is an error if one of them is untidy: if it has a word among its numbers, or
        `Case` beside `case`. By default all are read, and an untidy one stays as written, with a warning.
    sheet, encoding, decimal, missing, categorical
        As in `read_table`.

    Returns
    -------
    pandas.DataFrame
        One row a sample, with the IDs as text in the index.

    Examples
    --------
    >>> import pathlib, tempfile, endopy
    >>> path = pathlib.Path(tempfile.mkdtemp(), "samples.csv")
    >>> _ = path.write_text("sample-id,group\\n001,case\\n002,control\\n")
    >>> endopy.read_metadata(path)["group"].to_dict()
    {'001': 'case', '002': 'control'}
    """
    samples = read_samples(path, Dialect(encoding, decimal, sheet, missing, categorical), id_column)
    frame = samples.frame
    if columns is not None:
        return samples.columns(
            [samples.find(name) for name in ([columns] if isinstance(columns, str) else columns)]
        )
    typed, untidy = {}, []
    for name in frame.columns:
        if name not in (frame.index.name, ""):
            try:
                typed[name] = samples.column(name)
            except InputError as error:
                typed[name] = samples.labels(name)
                untidy.append(str(error))
    if untidy:
        warnings.warn("\n".join(["Untidy columns were kept as text, as written.", *untidy]), stacklevel=2)
    return pd.DataFrame(typed, frame.index)
