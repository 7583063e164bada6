"""The one way in for every table: delimited text, workbooks, Parquet and JSON.

Every cell is read as text, so a word such as `null` or an id such as `007` stays itself.

    >>> read_table(Path("counts.xlsx"), {"phrase": ("bigram",), "count": ()})  # doctest: +SKIP
"""

from corpora.io.tables.records import JSON_SUFFIXES, plain_fields
from corpora.io.tables.roles import (
    NO_CHOICE,
    Chosen,
    Columns,
    assign_roles,
    column_name,
    describe_roles,
    find_column,
    listed,
)
from corpora.io.tables.rows import TEXT
from corpora.io.tables.sets import splitting_column
from corpora.io.tables.table import (
    TABLE_SUFFIXES,
    Table,
    columns_of,
    first_line_where,
    first_rows,
    open_table,
    read_table,
)

__all__ = [
    "JSON_SUFFIXES",
    "NO_CHOICE",
    "TABLE_SUFFIXES",
    "TEXT",
    "Chosen",
    "Columns",
    "Table",
    "assign_roles",
    "column_name",
    "columns_of",
    "describe_roles",
    "find_column",
    "first_line_where",
    "first_rows",
    "listed",
    "open_table",
    "plain_fields",
    "read_table",
    "splitting_column",
]
