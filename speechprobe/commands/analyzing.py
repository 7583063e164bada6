"""The command `analyze` on people's responses, or on the user's own items."""

from collections.abc import Collection
from typing import Any

from corpora.errors import InputError
from speechprobe.commands.options import flag_values
from speechprobe.recipes.listeners.settings import TrialSettings
from speechprobe.recipes.verb_particle.settings import StudySettings


class AnalyzeSettings(StudySettings, TrialSettings):
    """All the flags of `analyze`."""


def analyze_responses(flags: dict[str, Any], in_study_files: Collection[str]) -> bool:
    """Returns False, having done nothing, if the flags ask for the statistics of a study."""
    from speechprobe.recipes.listeners.analysis import listener_settings, relate

    values = flag_values(AnalyzeSettings, {name: flags[name] for name in flags.keys() - {"study"}})
    if not (settings := listener_settings(flags["study"], values, in_study_files)):
        return False

    from speechprobe.commands.printing import print_table

    related = relate(settings)
    for table in related.tables:
        print_table(table)
    print("\n".join([*related.notes, f"Report: {related.report}"]))
    if related.failure:
        raise InputError(related.failure)
    return True
