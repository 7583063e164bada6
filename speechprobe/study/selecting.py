"""Read, tag and sample. None of this needs audio or a model."""

import logging
from collections import Counter
from dataclasses import astuple, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.io.files import digest, stamp
from corpora.items import Item, Quota, tally
from corpora.language.tagger import locate_tagger
from corpora.language.tagging import Use, tag_texts
from corpora.language.words import fold, occurrences
from corpora.ledger import Ledger
from corpora.parallel import map_on_cores
from corpora.records import AudioSpan, Drop, Segment
from corpora.sampling import SamplingRules, draw_sample
from corpora.scanning import Scan, scan_corpus
from speechprobe.backend.store import RecordStore
from speechprobe.study.progress import progress_bar, tracked
from speechprobe.study.run import Run

MIN_POSITIVES = 10
_TEXTS_PER_SHARD = 1_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    segments: list[Segment]
    quotas: list[Quota]
    ledgers: list[Ledger]
    corpus_words: int
    phrase_tokens: int


def select_items(run: Run, with_subwords: bool = False) -> Selection:
    settings = run.settings
    scan = _scan(run)
    if run.corpus.is_speech and not run.corpus.fetch_audio:
        _drop_missing_audio(scan)
    if not scan.segments:
        raise InputError(
            f"Nothing in the corpus can be used ({scan.ledger.summary() or 'it is empty'})."
        )
    texts = sorted(
        {s.text for s in scan.segments if any(occurrences(fold(s.text), settings.target))}
    )
    rules = SamplingRules(
        target=settings.target,
        standalone=settings.standalone,
        min_per_phrase=run.min_per_phrase,
        max_per_phrase=settings.max_per_phrase,
        positives=settings.positives,
        subwords=with_subwords or "subword" in run.experiments,
        pick=settings.pick,
        seed=settings.seed,
    )
    sample = draw_sample(
        [s for s in scan.segments if s.id not in scan.spare], _tag(run, texts), rules
    )
    log.info("Found %s tokens of verb + %s.", f"{sample.phrase_tokens:,}", settings.target)
    return Selection(
        scan.segments,
        sample.quotas,
        [scan.ledger, *sample.ledgers],
        scan.words,
        sample.phrase_tokens,
    )


def shortfall(run: Run, items: list[Item]) -> str | None:
    """Why these items cannot be probed, with the settings that would help."""
    sizes = tally(items)
    more = "a larger corpus or --subset"
    if run.settings.standalone != "any":
        more = f"--standalone any, or {more}"
    if (positives := sizes["train", "standalone"]) < MIN_POSITIVES:
        return (
            f"There are {positives} standalone '{run.settings.target}' to train on, and a probe"
            f" needs {MIN_POSITIVES}. Try {more}."
        )
    if not sizes["validation", "standalone"]:
        return (
            "No word is left to validate on, since validation needs recordings of its own. Add"
            " recordings."
        )
    if not sizes["test", "phrase"]:
        return (
            f"No phrase has {run.min_per_phrase} usable items. Lower --min-per-phrase, or use a"
            " larger corpus."
        )
    if run.experiments == ["subword"] and not sizes["train", "subword"]:
        return f"No word has '{run.settings.target}' inside it. Use --experiment standalone."
    return None


def _scan(run: Run) -> Scan:
    settings, corpus = run.settings, run.corpus
    keep_all = settings.all and corpus.is_speech
    store = RecordStore(run.folder.store, "read")
    key = digest(
        corpus.fingerprint, settings.max_documents, settings.target, settings.seed, keep_all
    )
    if key in store:
        return _scan_from(store.read([key])[key])
    entries = tracked(run.entries(), "Reading")
    scan = scan_corpus(entries, corpus.is_speech, settings.target, settings.seed, keep_all)
    store.write({key: _record_of(scan)})
    return scan


def _record_of(scan: Scan) -> dict[str, Any]:
    ledger = scan.ledger
    return {
        "segments": [astuple(segment) for segment in scan.segments],
        "words": scan.words,
        "spare": sorted(scan.spare),
        "unit": ledger.unit,
        "listed": [(drop.id, drop.reason, drop.detail) for drop in ledger.listed],
        "reasons": ledger.reasons,
    }


def _scan_from(record: dict[str, Any]) -> Scan:
    segments = [
        Segment(id, recording, text, audio and AudioSpan(*audio), speaker)
        for id, recording, text, audio, speaker, *_ in record["segments"]
    ]
    listed = [Drop(*drop) for drop in record["listed"]]
    ledger = Ledger("read", record["unit"], len(segments), listed, Counter(record["reasons"]))
    return Scan(segments, record["words"], ledger, set(record["spare"]))


def _drop_missing_audio(scan: Scan) -> None:
    """Before sampling, or someone who downloaded one subset would get a sample of gaps."""
    exists = cache(lambda path: Path(path).is_file())
    present = []
    for segment in scan.segments:
        assert segment.audio
        if exists(segment.audio.path):
            present.append(segment)
        else:
            scan.ledger.drop(Drop(segment.id, "audio file is missing", segment.audio.path))
    scan.segments, scan.ledger.kept = present, len(present)


def _tag(run: Run, texts: list[str]) -> dict[str, list[Use]]:
    name, target = run.settings.tagger, run.settings.target
    version = stamp(Path(name).glob("*.*")) if Path(name).is_dir() else name
    store = RecordStore(run.folder.store, "tag", version, target)
    keys = {text: digest(text) for text in texts}
    if missing := [text for text in texts if keys[text] not in store]:
        shards = [
            missing[i : i + _TEXTS_PER_SHARD] for i in range(0, len(missing), _TEXTS_PER_SHARD)
        ]
        tag = partial(tag_texts, target=target, tagger=locate_tagger(name))
        with progress_bar("Tagging", len(missing)) as advance:
            for tags, shard in zip(map_on_cores(tag, shards), shards, strict=True):
                store.write(
                    {
                        keys[text]: [*map(astuple, uses)]
                        for text, uses in zip(shard, tags, strict=True)
                    }
                )
                advance(len(shard))
    records = store.read(keys.values())
    return {text: [Use(*use) for use in records[key]] for text, key in keys.items()}
