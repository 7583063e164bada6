"""The command `layers`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechprobe.commands.options import given_flags, with_flags
from speechprobe.recipes.layers.settings import LayerSettings

if TYPE_CHECKING:
    from speechprobe.recipes.layers.publishing import Published


@with_flags(LayerSettings)
def layers(**flags: Any) -> None:
    """Test what each layer holds: phones, pitch, the speaker, or your own labels."""
    given = given_flags(LayerSettings, flags)

    from speechprobe.recipes.layers.analysing import analyse_layers

    print_layers(analyse_layers(given))


def redraw(folder: Path) -> None:
    """What `report` does in a run that this command made."""
    from speechprobe.recipes.layers.analysing import redraw_layers

    print_layers(redraw_layers(folder))


def print_layers(published: "Published") -> None:
    from speechprobe.commands.printing import print_table

    if published.peaks:
        print_table(published.peaks)
    print("\n".join([*published.notes, f"Report: {published.report}"]))
