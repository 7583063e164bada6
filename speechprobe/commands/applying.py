"""The command `apply`."""

from typing import Any

from speechprobe.commands.options import flag_values, with_flags
from speechprobe.recipes.verb_particle.settings import ApplySettings
from speechprobe.settings.given import gather_settings


@with_flags(ApplySettings, study=False)
def apply(**flags: Any) -> None:
    """Score your own items with a finished run's probes."""
    given = gather_settings(ApplySettings, None, flag_values(ApplySettings, flags))

    from speechprobe.recipes.verb_particle.applying.steps import apply_probes_to_items

    applied = apply_probes_to_items(given)
    print(f"{applied.summary}\nScores: {applied.folder / 'scored.csv'}")
