"""The command `analyze` on people's responses, or on the user's own items."""

from typing import Any

from corpora.errors import InputError
from speechprobe.api.arguments import IN_STUDY_FILES
from speechprobe.commands.options import flag_values
from speechprobe.recipes.listeners.settings import TrialSettings
from speechprobe.recipes.verb_particle.settings import StudySettings


class AnalyzeSettings(StudySettings, TrialSettings):
    """All the flags of `analyze`."""


def analyze_responses(flags: dict[str, Any]) -> bool:
    """Returns False, having done nothing, if the flags ask for the statistics of a study."""
    from speechprobe.recipes.listeners.analysis import listener_settings, relate

    values = flag_values(AnalyzeSettings, flags)
    if not (settings := listener_settings(flags["study"], values, IN_STUDY_FILES)):
        return False

    from speechprobe.commands.printing import print_published

    related = relate(settings)
    print_published(related)
    if related.failure:
        raise InputError(related.failure)
    return True
