"""From the models that a user names to exact specifications, none of them loaded yet."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Self

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.language.names import ENGLISH
from speechprobe import __version__
from speechprobe.models import families
from speechprobe.models.loading import hold, prepare_torch, resolve_device
from speechprobe.models.protocol import (
    AUTO,
    LOG_MEL_FAMILY,
    MIXED,
    Config,
    Family,
    Hardware,
    Model,
    Options,
)
from speechprobe.models.sources import Source, english_only, locate_model
from speechprobe.settings.declaring import Settings
from speechprobe.settings.groups import MachineSettings, ModelChoice, ModelSettings
from textprobe.checkpoints import choose_checkpoints, list_checkpoints, tokens_at_revision


@dataclass(frozen=True)
class ModelSpec:
    """One model at one revision, and how it is read. `name` is what the tables call it."""

    name: str
    family: Family
    source: Source | None = None  # a model with no weights has none
    options: Options = field(default_factory=Options)
    named_revision: str | None = None
    tokens_seen: int | None = None

    @property
    def revision(self) -> str:
        return self.named_revision or (self.source.commit if self.source else "none")

    @property
    def is_local(self) -> bool:
        return bool(self.source and self.source.local_path)

    @property
    def identity(self) -> str:
        """A hash of all that determines its vectors."""
        return digest(self.source and self.source.commit, self.family.name, astuple(self.options))

    @property
    def label(self) -> str:
        """For progress bars and messages."""
        seed = self.options.untrained_seed
        twin = None if seed is None else f"untrained twin {seed}"
        return " ".join(filter(None, (Path(self.name).name, self.named_revision, twin)))

    def with_options(self, **options: Any) -> Self:
        """Options that the family does not obey are left out, so that they split no store."""
        if options.get("dtype") == AUTO or (
            options.get("dtype") == MIXED and not self.family.bears_rounding
        ):
            options["dtype"] = "float32"  # only `Catalogue.configure` knows of anything faster
        obeyed = {name: value for name, value in options.items() if name in self.family.options}
        return replace(self, options=replace(self.options, **obeyed))

    def untrained(self, seed: int) -> Self:
        """The same architecture with fresh weights."""
        return replace(self, options=replace(self.options, untrained_seed=seed))

    def refuse_unknown(self, language: str) -> None:
        """Refuses an English-only Whisper for another language, without loading it."""
        if language != ENGLISH and self.source and self.source.is_english_whisper:
            raise english_only(self.name, language)

    def download(self) -> Path:
        return self.source.download() if self.source else Path()

    def load(self, hardware: Hardware, path: Path | None = None) -> Model[Any]:
        """Loaded once in each process. `path` is from `download`, and spares a worker the hub."""

        def load() -> Model[Any]:
            placed = replace(hardware, device=prepare_torch(hardware.device))
            return model_class(self.family)(path or self.download(), self.options, placed)

        return hold((self.identity, hardware), load)


LOG_MEL = ModelSpec("log-mel", LOG_MEL_FAMILY)


@dataclass
class Catalogue:
    """Finds models, and remembers what it found.

    So a hub model stays at the commit first used and needs no network again, and a local model
    keeps its name in the tables.
    """

    sources: dict[str, Source] = field(default_factory=dict)  # by name and revision
    families: dict[str, Family] = field(default_factory=dict)  # by commit
    names: dict[str, str] = field(default_factory=dict)  # by local path
    contents: dict[str, str] = field(default_factory=dict)  # by name, its last checkpoint's commit
    retrained: list[str] = field(default_factory=list)  # names whose earlier checkpoints are void
    version: str = ""  # of the speechprobe that described the families
    auto_dtype: str | None = None  # what `auto` came to for speech models, on its first use

    def __post_init__(self) -> None:
        self.on_auto_dtype: Callable[[], None] | None = None

    def speech_dtype(self, settings: Settings) -> str:
        """The precision of Whisper and the aligner. Other hardware later changes nothing."""
        if isinstance(settings, ModelSettings) and settings.dtype != AUTO:
            return settings.dtype
        if self.auto_dtype is None:
            from speechprobe.models.precision import fastest_dtype  # it imports torch

            machine = settings if isinstance(settings, MachineSettings) else MachineSettings()
            is_elsewhere = machine.uses_cluster and machine.device != AUTO
            device = machine.device if is_elsewhere else resolve_device(machine.device)
            self.auto_dtype = fastest_dtype(device)
            if self.on_auto_dtype:
                self.on_auto_dtype()
        return self.auto_dtype

    def configure(self, model: ModelSpec, settings: Settings) -> ModelSpec:
        """The model as the settings have it read."""
        options = settings.model_dump(include={"dtype", "window", "decoder_input"})
        if model.family.bears_rounding:
            options["dtype"] = self.speech_dtype(settings)
        return model.with_options(**options)

    def locate(self, name: str, revision: str | None = None) -> Source:
        """A local model is looked at anew. One that is gone still names its stored vectors."""
        label = f"{name}@{revision}" if revision else name
        known = self.sources.get(label)
        if known is None or (known.local_path and Path(name).exists()):
            self.sources[label] = locate_model(name, revision)
        return self.sources[label]

    def find(
        self, choice: ModelChoice, revisions: Sequence[str] = (), trust_remote_code: bool = False
    ) -> list[ModelSpec]:
        """A specification for each revision. A training folder stands for all its checkpoints."""
        path, wanted = Path(choice.name), [choice.revision] if choice.revision else revisions
        found: list[tuple[Source, str | None, int | None]] = []
        before = {source.commit: source.name for source in self.sources.values()}
        if checkpoints := list_checkpoints(path):
            for tokens, folder in choose_checkpoints(path, wanted).items():
                found.append((self.locate(str(folder)), folder.name, tokens))
        else:
            for revision in [*wanted] if wanted else [None]:
                seen = choice.tokens_seen
                seen = tokens_at_revision(choice.name, revision) if seen is None else seen
                found.append((self.locate(choice.name, revision), revision, seen))
        name = choice.name
        if found[0][0].local_path:
            last = self.locate(str(checkpoints[max(checkpoints)] if checkpoints else path)).commit
            earlier = self.contents.get(self.names.get(str(path), ""))
            name = self.name_for(path, last)
            # A training that merely went on still has the checkpoint that was its last.
            is_new = checkpoints and earlier in before and last not in before
            if is_new and not self._holds(before[str(earlier)], str(earlier)):
                self.retrained.append(name)
        return [
            ModelSpec(
                name, self._family(source, trust_remote_code), source, Options(), revision, seen
            )
            for source, revision, seen in found
        ]

    def twins(
        self, model: ModelSpec, choice: ModelChoice, seeds: range, revision: str | None
    ) -> dict[int, ModelSpec]:
        """A model's untrained twins by seed: fresh weights, or else the named revision."""
        if revision is None:
            return {seed: model.untrained(seed) for seed in seeds}
        # The model itself has been found, so its code is trusted already.
        [twin] = self.find(ModelChoice(name=choice.name, revision=revision), (), True)
        return {seeds[0]: replace(twin, options=model.options)}

    def name_for(self, path: Path, content: str) -> str:
        """A local model's folder name, with as many parents as tell it from other models.

        A name belongs to one place. A copy with the same `content` takes it over.
        """
        if str(path) not in self.names:
            endings = ["/".join(path.parts[-depth:]) for depth in range(1, len(path.parts))]
            same = (
                n for n, c in self.contents.items() if c == content and Path(n).name == path.name
            )
            free = (ending for ending in endings if ending not in self.contents)
            name = next(chain(same, free), f"{path.name}-{content[:6]}")
            self.names = {p: n for p, n in self.names.items() if n != name} | {str(path): name}
        self.contents[self.names[str(path)]] = content
        return self.names[str(path)]

    def _holds(self, place: str, commit: str) -> bool:
        return Path(place).exists() and self.locate(place).commit == commit

    def _family(self, source: Source, trust_remote_code: bool) -> Family:
        if self.version != __version__:  # a family may have gained an option since
            self.families = {c: model_class(known).family for c, known in self.families.items()}
            self.version = __version__
        if source.commit not in self.families:
            self.families[source.commit] = identify(source.name, source.config(), trust_remote_code)
        return self.families[source.commit]


def identify(name: str, config: Config, trust_remote_code: bool = False) -> Family:
    """The family that a config belongs to. An unknown one is refused."""
    from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

    kind = config.get("model_type")
    if "auto_map" in config and kind not in CONFIG_MAPPING_NAMES and not trust_remote_code:
        raise InputError(
            f"The model {name} runs code of its own. If you trust it, add --trust-remote-code."
        )
    for model in _model_classes().values():
        if model.recognises(config):
            return model.family
    known = ", ".join(name for name in _model_classes() if name != LOG_MEL_FAMILY.name)
    raise InputError(
        f"The model {name} is of the type '{kind}', which speechprobe cannot read. Choose one of"
        f" these families: {known}."
    )


def model_class(family: Family) -> type[Model[Any]]:
    return _model_classes()[family.name]


@cache
def _model_classes() -> dict[str, type[Model[Any]]]:
    modules = iter_modules(families.__path__, f"{families.__name__}.")
    classes = [import_module(module.name).MODEL for module in modules]
    return {model.family.name: model for model in classes}
