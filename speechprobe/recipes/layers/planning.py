"""Which models are read, and at which units."""

from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from corpora.errors import InputError
from corpora.ledger import Ledger
from corpora.records import Drop
from corpora.units.parts import phone_units
from speechprobe.engine.layers.labelling import OF_PHONES, OF_SOUND, label_name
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
        """Raises InputError if nothing is kept."""
        self.ledgers.append(ledger := Ledger(step, unit, kept))
        for drop in drops:
            ledger.drop(drop)
        if not kept:
            raise InputError(f"No unit is left after the step '{step}' ({ledger.summary()}).")


def is_of_phones(settings: LayerSettings) -> bool:
    """The user's own items may well have a column `place`, so they are words unless told."""
    asks = not settings.items and any(name.lower() in OF_PHONES for name in settings.label)
    return settings.unit == "phone" if settings.unit else asks


def find_subjects(settings: LayerSettings, catalogue: Catalogue, account: Account) -> list[Subject]:
    if not settings.model:
        raise InputError("Name a model, as in --model openai/whisper-tiny.")
    seeds, subjects = range(settings.seed, settings.seed + settings.twins), {}
    for choice in settings.model:
        for found in catalogue.find(choice, settings.revision, settings.trust_remote_code):
            found.refuse_unknown(settings.language)
            model = catalogue.configure(found, settings)
            components = [c for c in model.family.components if c in (settings.component or [c])]
            if not components:
                account.notes.append(f"{model.name} is left out: --component names no part of it.")
            elif is_of_phones(settings) and components != ["encoder"]:
                part = "The decoder of " * model.family.hears + model.name
                account.notes.append(f"{part} is left out: it reads tokens, which have no phones.")
                components = ["encoder"] * ("encoder" in components)
            revision, has_twins = settings.untrained_revision, settings.has_twins
            twins = catalogue.twins(model, choice, seeds, revision) if has_twins else {}
            subjects[model.name, model.revision] = Subject(model, components, twins)
    known = sorted({name for one in subjects.values() for name in one.model.family.components})
    if lacking := [name for name in settings.component if name not in known]:
        raise InputError(f"No model has a component '{lacking[0]}'. They have: {', '.join(known)}.")
    if not any(subject.components for subject in subjects.values()):
        raise InputError(f"{' '.join(account.notes)} Use --unit word, or a speech encoder.")
    return [subject for subject in subjects.values() if subject.components]


def find_units(
    settings: LayerSettings, hears: bool, folder: RunFolder, workers: Workers, account: Account
) -> pd.DataFrame:
    """Words or phones, timed if a model or a label needs it. Only the sample's audio is aligned."""
    if not settings.items and not settings.corpus:
        raise InputError("Say what to read: --corpus PATH, or --items FILE.")
    if not settings.items and not settings.pattern:
        settings = settings.model_copy(update={"pattern": _EVERY_WORD})
    gathered = gather_units(settings, folder.store, hears, None, settings.seed, settings.max_units)
    units = gathered.units
    account.ledgers.append(gathered.ledger)
    asked = [*settings.label, *settings.categorical, *filter(None, [settings.group_by])]
    later = (*_TIMED, "part") if gathered.is_speech else ()
    names = {label_name(units, name, later) for name in asked}  # a slip costs no aligning
    if hears or (gathered.is_speech and names & ({*OF_SOUND, *_TIMED} - {*units})):
        phones = is_of_phones(settings)
        aligner = partial(AlignerSpec.chosen, settings, folder.record.models, phones)
        units, drops = time_units(units, aligner, folder.store, workers, every_word=phones)
        account.record("align", "words", len(units), drops)
        if phones:
            words, (units, drops) = len(units), phone_units(units)
            account.record("phones", "words", words - len(drops), drops)
    return units
