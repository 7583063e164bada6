"""The command `layers`."""

from typing import TYPE_CHECKING, Any

from speechprobe.commands.options import flag_values, with_flags
from speechprobe.recipes.layers.settings import LayerSettings
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.settings.given import gather_settings

if TYPE_CHECKING:
    from speechprobe.recipes.layers.publishing import Published


@with_flags(LayerSettings, leave_out=("phones",))
def layers(**flags: Any) -> None:
    """Probe every layer for any label, at words or phones, and compare the layers."""
    study, others = flags.pop("study"), StudySettings.model_fields
    given = gather_settings(LayerSettings, study, flag_values(LayerSettings, flags), others)

    from speechprobe.recipes.layers.analysing import analyse_layers

    print_layers(analyse_layers(given))


def print_layers(published: "Published") -> None:
    from speechprobe.commands.printing import print_table

    if published.peaks:
        print_table(published.peaks)
    print("\n".join([*published.notes, f"Report: {published.report}"]))
