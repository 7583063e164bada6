"""Which models are read, and at which units."""

from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from corpora.errors import InputError
from corpora.ledger import Ledger
from corpora.records import Drop
from corpora.units.parts import phone_units
from speechprobe.engine.layers.labelling import OF_PHONES, OF_SOUND, label_name
from speechprobe.engine.models import check_components, components_of, named_models
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.timing.aligners import AlignerSpec
from speechprobe.engine.units import gather_units, time_units
from speechprobe.models.catalogue import Catalogue, ModelSpec
from speechprobe.recipes.layers.settings import LayerSettings
from speechprobe.runs.folder import RunFolder

_EVERY_WORD = "[*]"
_TIMED = ("start", "end", "speech_rate", "pause_before", "pause_after", "alignment_score")


@dataclass(frozen=True)
class Subject:
    """A model, the components to read, and its untrained twins by seed."""

    model: ModelSpec
    components: list[str]
    twins: dict[int, ModelSpec]


@dataclass
class Account:
    """What was left out on the way, and what the user should be told."""

    ledgers: list[Ledger] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, step: str, unit: str, kept: int, drops: list[Drop]) -> None:
        """Add a step's account. Raises InputError if it keeps nothing."""
        self.ledgers.append(ledger := Ledger.of(step, unit, kept, drops))
        if not kept:
            raise InputError(f"No unit is left after the step '{step}' ({ledger.summary()}).")


def is_of_phones(settings: LayerSettings) -> bool:
    """Whether the units are phones. Items may have any `place`, so they are words unless told."""
    asks = not settings.items and any(name.lower() in OF_PHONES for name in settings.label)
    return settings.unit == "phone" if settings.unit else asks


def find_subjects(settings: LayerSettings, catalogue: Catalogue, account: Account) -> list[Subject]:
    if not settings.model:
        raise InputError("Name a model, as in --model openai/whisper-tiny.")
    models = named_models(settings, settings.language, catalogue)
    account.notes += check_components(models, settings.component)
    seeds, subjects = range(settings.seed, settings.seed + settings.twins), []
    for found, choice in models.items():
        model = catalogue.configure(found, settings)
        components = list(components_of(model, settings.component))
        if is_of_phones(settings) and set(components) - {"encoder"}:
            part = "The decoder of " * model.family.hears + model.name
            account.notes.append(f"{part} is left out: it reads tokens, which have no phones.")
            components = ["encoder"] * ("encoder" in components)
        if components:
            revision, has_twins = settings.untrained_revision, settings.has_twins
            twins = catalogue.twins(model, choice, seeds, revision) if has_twins else {}
            subjects.append(Subject(model, components, twins))
    if not subjects:
        raise InputError(f"{' '.join(account.notes)} Use --unit word, or a speech encoder.")
    return subjects


def find_units(
    settings: LayerSettings, hears: bool, folder: RunFolder, workers: Workers, account: Account
) -> pd.DataFrame:
    """Words or phones, timed if a model or a label needs it. Only the sample's audio is aligned."""
    if not settings.items and not settings.corpus:
        raise InputError("Say what to read: --corpus PATH, or --items FILE.")
    if not settings.items and not settings.pattern:
        settings = settings.model_copy(update={"pattern": _EVERY_WORD})
    selection = gather_units(settings, folder.store, hears, None, settings.seed, settings.max_units)
    units = selection.units
    account.ledgers.append(selection.ledger)
    asked = [*settings.label, *settings.categorical, *filter(None, [settings.group_by])]
    later = (*_TIMED, "part") if selection.is_speech else ()
    names = {label_name(units, name, later) for name in asked}  # a slip costs no aligning
    if hears or (selection.is_speech and names & ({*OF_SOUND, *_TIMED} - {*units})):
        phones = is_of_phones(settings)
        aligner = partial(AlignerSpec.chosen, settings, folder.record.models, phones)
        units, drops = time_units(units, aligner, folder.store, workers, every_word=phones)
        account.record("align", "words", len(units), drops)
        if phones:
            words, (units, drops) = len(units), phone_units(units)
            account.record("phones", "words", words - len(drops), drops)
    return units
