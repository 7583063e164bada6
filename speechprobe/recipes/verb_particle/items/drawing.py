"""Read, tag and sample. None of this needs audio or a model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
from pydantic import TypeAdapter

from corpora.errors import InputError
from corpora.io.files import digest
from corpora.language.particles import PLACEBOS
from corpora.language.tagger import Tagger
from corpora.language.words import fold, occurrences
from corpora.ledger import Ledger
from corpora.records import Corpus, Segment
from corpora.segments import without_missing_audio
from corpora.units.overlap import without_overlap
from corpora.units.quotas import Quota, choose_units
from speechprobe.engine.progress import tracked
from speechprobe.engine.store import RecordStore, Store
from speechprobe.engine.tagging import tag_each
from speechprobe.recipes.verb_particle.items import uses
from speechprobe.recipes.verb_particle.items.kinds import Item, item_table, tally
from speechprobe.recipes.verb_particle.items.placebos import draw_placebo
from speechprobe.recipes.verb_particle.items.sampling import Quotas, SamplingRules, draw_sample
from speechprobe.recipes.verb_particle.items.scanning import Scan, scan_corpus

MIN_POSITIVES = 10

_SCAN, _USES = TypeAdapter(Scan), TypeAdapter(list[uses.Use])
_SCAN_VERSION = 3  # raise it when the same files would give other segments

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Draw:
    """A sample with its reserve. `segments` are all those that were read and kept."""

    rules: SamplingRules
    segments: list[Segment]
    quotas: list[Quota[Item]]
    ledgers: list[Ledger]
    corpus_words: int
    placebos: dict[str, Quotas] = field(default_factory=dict)  # by word

    def first_choices(self, placebo: str | None = None) -> pd.DataFrame:
        quotas = self.placebos[placebo].quotas if placebo else self.quotas
        return item_table(choose_units(quotas, {}), placebo or self.rules.target)

    def every_quota(self) -> list[Quota[Item]]:
        """The target's and the placebos'."""
        return self.quotas + [quota for drawn in self.placebos.values() for quota in drawn.quotas]


def draw_items(
    corpus: Corpus,
    rules: SamplingRules,
    tagger: Tagger,
    store: Store,
    keep_all: bool = False,
    placebos: Sequence[str] = (),
    held_out: frozenset[str] = frozenset(),
) -> Draw:
    """`keep_all` also keeps the segments that give no item, so that they can be aligned.

    A segment with any of the marks `held_out` gives no item.
    """
    target, options = rules.target, (corpus.is_speech, rules.target, rules.seed, keep_all)

    def read() -> object:
        entries = tracked(corpus.entries(), "Reading")
        return _SCAN.dump_python(scan_corpus(entries, *options), mode="json")

    scans = RecordStore(store, "read", _SCAN_VERSION)
    scan = _SCAN.validate_python(scans.remember(digest(corpus.fingerprint, options), read))
    segments, ledger = scan.segments, scan.ledger
    if not corpus.fetch_audio:
        segments = without_missing_audio(segments, ledger)
        ledger.kept = len(segments)
    if not segments:
        example = next((f" For example: {d.detail}." for d in ledger.listed[::-1] if d.detail), "")
        raise InputError(
            f"Nothing in the corpus can be used ({ledger.summary() or 'it is empty'}).{example}"
        )
    # The usual words are always looked for, so that choosing among them repeats no tagging.
    others = sorted({*PLACEBOS, *placebos} - {target})
    found = tag_each(
        (segment.text for segment in segments if any(occurrences(fold(segment.text), target))),
        partial(uses.find_uses, target=target, tagger=tagger, placebos=others),
        _USES,
        RecordStore(store, "tag", tagger.version, uses.VERSION, target, others),
    )
    usable = [segment for segment in segments if segment.id not in scan.spare]
    usable, held = without_overlap(usable, held_out)
    sample = draw_sample(usable, uses.uses_of(target, found), rules)
    log.info("Found %s tokens of verb + %s.", f"{sample.phrase_tokens:,}", target)
    read_anyway = [i for i in choose_units(sample.quotas, {}) if i.experiment == "standalone"]
    beside = {
        word: draw_placebo(word, usable, uses.uses_of(word, found), read_anyway, rules)
        for word in placebos
    }
    return Draw(
        rules, segments, sample.quotas, [ledger, *held, *sample.ledgers], scan.words, beside
    )


def shortfall(items: pd.DataFrame, rules: SamplingRules, only_subwords: bool = False) -> str | None:
    """Why these items cannot be probed, with the settings that would help."""
    sizes = tally(items)
    more = "a larger corpus or --subset"
    if rules.standalone != "any":
        more = f"--standalone any, or {more}"
    if (positives := sizes["train", "standalone"]) < MIN_POSITIVES:
        return (
            f"There are {positives} standalone '{rules.target}' to train on, and a probe needs"
            f" {MIN_POSITIVES}. Try {more}."
        )
    if not sizes["validation", "standalone"]:
        return (
            "No word is left to validate on, since validation needs recordings of its own. Add"
            " recordings."
        )
    if not sizes["test", "phrase"]:
        return (
            f"No phrase has {rules.min_per_phrase} usable items. Lower --min-per-phrase, or use a"
            " larger corpus."
        )
    if only_subwords and not sizes["train", "subword"]:
        return f"No word has '{rules.target}' inside it. Use --experiment standalone."
    return None
