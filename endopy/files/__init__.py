"""Readers of users' tables, sample sheets and lineages.

Every table takes the same steps, each in one module:

1. `sources` opens the file as `Cells`. Text and workbooks go through `delimited` and `header`.
2. `cleaning` keeps the named columns and the rows of data, as a `Sheet`. Its columns get a type when they are used.
3. `tools` brings the table of MetaPhlAn, mothur or another tool to the common form, with one module for each.
4. `orientation` finds the IDs and the side that the samples are on, and `layout` turns them into rows.
5. `joined` matches those to the sample sheet, which `samples` reads by the first two steps.
"""
