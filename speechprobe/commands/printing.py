"""Results, as the terminal shows them."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from speechprobe.recipes.verb_particle.concluding import Outcome
from speechprobe.recipes.verb_particle.report.controls import verdict_table
from speechprobe.recipes.verb_particle.report.elsewhere import elsewhere_table
from speechprobe.recipes.verb_particle.report.findings import state_findings
from speechprobe.recipes.verb_particle.report.tables import effects_table, list_problems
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


def print_outcome(outcome: Outcome) -> None:
    if outcome.summary:
        print(outcome.summary)
    if evidence := outcome.evidence:
        slopes = effects_table(evidence, slopes_only=True)
        for table in (slopes, verdict_table(evidence), elsewhere_table(evidence)):
            if table:
                print_table(table)
        for finding in state_findings(evidence):
            print(f"{finding.name}. {finding.sample}")
            for answer in finding.answers:
                print(f"  {answer.headline} {answer.claim} {answer.support}".rstrip())
                print(*(f"    - {doubt}\n" for doubt in answer.doubts), sep="", end="")
            print(*(f"  {line}\n" for line in finding.untested), sep="")
        for line in [*list_problems(evidence), *evidence.cautions]:
            print(line)
    print(f"Report: {outcome.report}" if outcome.report else f"Results: {outcome.folder}")


def print_published(published: Published) -> None:
    for table in published.tables:
        print_table(table)
    print(*published.notes, f"Report: {published.report}", sep="\n")
