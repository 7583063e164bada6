"""A study's results, as the terminal shows them."""

from speechprobe.commands.printing import print_table
from speechprobe.recipes.verb_particle.concluding import Outcome
from speechprobe.recipes.verb_particle.report.controls import verdict_table
from speechprobe.recipes.verb_particle.report.elsewhere import elsewhere_table
from speechprobe.recipes.verb_particle.report.findings import state_findings
from speechprobe.recipes.verb_particle.report.tables import effects_table, list_problems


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
