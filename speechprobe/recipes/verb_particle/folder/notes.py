"""What a study notes in run.json besides its settings, and the decisions that rest on it."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from heapq import nsmallest
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.records import Segment
from speechprobe.recipes.verb_particle.counts import (
    Counts,
    default_source,
    is_file_of_counts,
    second_source,
)
from speechprobe.recipes.verb_particle.planning import Models
from speechprobe.recipes.verb_particle.results import KeptSample
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.runs.kept import Kept
from speechprobe.runs.places import is_same_setting
from speechprobe.settings.groups import NAMED_COUNTS
from textprobe.checkpoints import training_counts

_SKETCH_SIZE = 32

Load = Callable[[str, frozenset[str]], Counts]  # a source's counts of some phrases


class Notes(BaseModel):
    # The corpus's place, and the lowest hashes of its segments, by which it is known elsewhere.
    corpus: str | None = None
    sketch: list[str] = []
    corpus_commits: dict[str, str] = {}  # of a corpus on the hub, by its name
    # The settings of the last probing, until the items change, and the slots that they name.
    probed_with: dict[str, Any] | None = None
    stated: list[str] = []
    stated_components: list[str] = []
    is_all_probed: bool = True
    hidden: list[str] = []  # slots of results that the last study file did not ask for
    # By model: the counts that the user gave it, its training corpus's, and those that are kept.
    chosen_counts: dict[str, str] = {}
    training_counts: dict[str, str] = {}
    kept_counts: dict[str, str] = {}

    def note_corpus(self, corpus: str, segments: Iterable[Segment], folder: Path) -> None:
        """Refuse another corpus than the folder's, which may be moved, copied or corrected."""
        sketch = nsmallest(_SKETCH_SIZE, {digest(s.id, s.text)[:12] for s in segments})
        if self.corpus and self.corpus != corpus:
            either = nsmallest(_SKETCH_SIZE, {*sketch, *self.sketch})
            is_alike = 2 * sum(key in sketch and key in self.sketch for key in either) >= len(
                either
            )
            before = Path(self.corpus)
            may_have_moved = before.is_absolute() and not (self.sketch and before.exists())
            if not is_alike and not (may_have_moved and before.name == Path(corpus).name):
                raise InputError(
                    f"{folder} holds a run on {self.corpus}. Choose another --out for {corpus}."
                )
        self.corpus, self.sketch = corpus, sketch

    def note_models(self, models: Models) -> None:
        for model, choice in models.items():
            if counts := training_counts(Path(choice.name)):
                self.training_counts[model.name] = str(counts)

    def note_choices(self, counts_by_model: dict[str, str | None]) -> None:
        chosen = {**self.chosen_counts, **counts_by_model}
        self.chosen_counts = {model: source for model, source in chosen.items() if source}

    def source_of_counts(self, model: str, settings: StudySettings, corpus_words: int) -> str:
        """The model's own setting, the study's, its training corpus, then the default."""
        named = self.chosen_counts.get(model) or settings.counts or self.training_counts.get(model)
        return named or default_source(corpus_words, settings.construction)

    def counts_for(
        self,
        models: Iterable[str],
        sample: KeptSample,
        settings: StudySettings,
        kept: Kept,
        load: Load,
        renew: bool,
    ) -> tuple[dict[str, Counts], dict[str, Counts]]:
        """Each model's counts, and the second counts of those that have any."""
        counts = partial(self.kept_or_loaded, settings=settings, kept=kept, load=load, renew=renew)
        first, second, of_target = {}, {}, frozenset(sample.items["phrase"].dropna())
        for model in models:
            source = self.source_of_counts(model, settings, sample.corpus_words)
            first[model] = counts(model, source, sample.phrases)
            # The counts of a model's own training text are the very ones that it learned from.
            is_exact = source == self.training_counts.get(model)
            if other := second_source(settings, None if is_exact else source):
                second[model] = counts(f"{model}, second", other, of_target)
        return first, second

    def kept_or_loaded(
        self,
        name: str,
        source: str,
        phrases: frozenset[str],
        settings: StudySettings,
        kept: Kept,
        load: Load,
        renew: bool = False,
    ) -> Counts:
        """Counts are kept under `name`, so that the run needs their source only once.

        A counts file that is at hand is always read again, and with `renew` so is any source.
        """
        asked = counts_inputs(phrases, settings)
        table, facts = kept.get(f"counts {name}") or (None, {})
        before = self.kept_counts.get(name)
        is_same = source == before if source in NAMED_COUNTS else is_same_setting(source, before)
        is_kept = facts.get("asked") == asked and is_same
        is_at_hand = source in NAMED_COUNTS or Path(source).exists()
        is_read_again = (renew and is_at_hand) or is_file_of_counts(source, settings)
        if table is not None and is_kept and not is_read_again:
            return Counts(table, facts["description"])
        counts = load(source, phrases)
        self.keep_counts(name, source, counts, asked, kept)
        return counts

    def keep_counts(self, model: str, source: str, counts: Counts, asked: str, kept: Kept) -> None:
        kept.put(
            f"counts {model}", counts.table, {"asked": asked, "description": counts.description}
        )
        self.kept_counts[model] = source


def counts_inputs(phrases: Collection[str], settings: StudySettings) -> str:
    return digest(sorted(phrases), settings.infini_gram_url)
