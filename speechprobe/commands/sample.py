"""The command `sample`."""

from pathlib import Path
from typing import Annotated

import typer


def sample(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Write a small folder of synthetic recordings and transcripts, to practise on."""
    from corpora.sample import CLIPS, write_recordings

    write_recordings(folder.expanduser())
    print(f"Wrote {CLIPS} clips and their transcripts to {folder}. The speech is synthetic.")
