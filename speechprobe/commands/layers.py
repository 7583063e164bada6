"""The command `layers`."""

from pathlib import Path
from typing import Any

from speechprobe.commands.options import given_flags, with_flags
from speechprobe.recipes.layers.settings import LayerSettings


@with_flags(LayerSettings)
def layers(**flags: Any) -> None:
    """Test what each layer holds: phones, pitch, the speaker, or your own labels."""
    given = given_flags(LayerSettings, flags)

    from speechprobe.commands.printing import print_published
    from speechprobe.recipes.layers.analysing import analyse_layers

    print_published(analyse_layers(given))


def redraw(folder: Path) -> None:
    """What `report` does in a run that this command made."""
    from speechprobe.commands.printing import print_published
    from speechprobe.recipes.layers.analysing import redraw_layers

    print_published(redraw_layers(folder))
