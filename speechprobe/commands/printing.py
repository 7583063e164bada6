"""Results, as the terminal shows them."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from speechprobe.report.page import Published, Table


def print_table(table: Table) -> None:
    shown = RichTable(
        box=box.SIMPLE_HEAD, title=table.caption, title_justify="left", pad_edge=False
    )
    for heading, is_numeric in zip(table.cells.columns, table.numeric, strict=True):
        shown.add_column(
            heading, justify="right" if is_numeric else "left", no_wrap=is_numeric, overflow="fold"
        )
    previous = None
    for first, *rest in table.rows:
        shown.add_row("" if first == previous else first, *rest)
        previous = first
    console = Console(markup=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(shown)


def print_published(published: Published) -> None:
    for table in published.tables:
        print_table(table)
    print(*published.notes, f"Report: {published.report}", sep="\n")
