"""Finding the audio file that a manifest names."""

from pathlib import Path


def find_audio(written: str, manifest: Path) -> str:
    """A relative path starts at the manifest's folder, or at the nearest one above where it fits.

    Kaldi and lhotse write paths from the recipe's folder, a few levels above the manifest.
    """
    path = Path(written.replace("\\", "/")).expanduser()
    candidates = [folder / path for folder in manifest.parents]
    return str(next((file for file in candidates if file.is_file()), candidates[0]))
