"""The command `apply`."""

from typing import Any

from speechprobe.commands.options import given_flags, with_flags
from speechprobe.recipes.verb_particle.settings import ApplySettings


@with_flags(ApplySettings, study=False)
def apply(**flags: Any) -> None:
    """Score your own stimuli with a finished study's probes."""
    given = given_flags(ApplySettings, flags)

    from speechprobe.recipes.verb_particle.applying.steps import apply_probes_to_items

    applied = apply_probes_to_items(given)
    print(f"{applied.summary}\nScores: {applied.folder / 'scored.csv'}")
