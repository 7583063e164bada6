"""A model as it is read, and its untrained twins."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path

from corpora.io.files import digest
from corpora.passages import Size, View
from speechprobe.backend.store import RecordStore, VectorStore
from speechprobe.models.sources import ModelFiles
from speechprobe.study.folder import Folder
from speechprobe.study.machine.loading import Recipe
from speechprobe.study.settings import Settings
from speechprobe.study.subjects import Subject, files_at_revision


@dataclass(frozen=True)
class Network:
    """A model as it is read. The acoustic control has no files."""

    files: ModelFiles | None
    recipe: Recipe

    @classmethod
    def of(cls, files: ModelFiles, settings: Settings) -> "Network":
        recipe = Recipe(files.family, settings.dtype)
        if "decoder" in files.components:
            recipe = replace(recipe, window=settings.window, decoder_input=settings.decoder_input)
        return cls(files, recipe)

    @property
    def identity(self) -> str:
        return digest(self.files.commit if self.files else None, astuple(self.recipe))

    def store(self, root: Path, view: View) -> VectorStore:
        return VectorStore(root, "vectors", self.identity, view)

    def size(self, root: Path) -> Size:
        """Recorded by the first job that loads the model."""
        return Size(*RecordStore(root, "sizes").read([self.identity])[self.identity])


def twins_of(
    subject: Subject, network: Network, settings: Settings, folder: Folder
) -> dict[int, Network]:
    """By seed: fresh weights, or the named revision."""
    if settings.untrained_revision:
        files = files_at_revision(folder, subject, settings.untrained_revision)
        return {settings.seed: replace(network, files=files)}
    seeds = range(settings.seed, settings.seed + settings.twins)
    return {
        seed: replace(network, recipe=replace(network.recipe, untrained_seed=seed))
        for seed in seeds
    }
