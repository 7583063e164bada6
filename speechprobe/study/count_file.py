"""Making a counts file from any corpus."""

import logging
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.io.files import suffix_of
from corpora.io.spreadsheets import write_csv
from corpora.language.counts import count_phrases
from corpora.ledger import drop_table
from corpora.opening import open_corpus
from speechprobe.study.progress import tracked
from speechprobe.study.settings import Settings

log = logging.getLogger(__name__)


def write_counts(given: Mapping[str, Any], targets: list[str] | None, out: Path | None) -> str:
    settings = Settings.checked(given)
    if settings.corpus is None or out is None or suffix_of(out) != ".csv":
        raise InputError(
            "Give the corpus and a .csv file to write, as in `count --corpus TEXT --out"
            " counts.csv`."
        )
    if out.resolve() == Path(settings.corpus):
        raise InputError(f"{out} is the corpus itself. Choose another --out.")
    words = [Settings.checked({"target": target}).target for target in targets or [settings.target]]
    log.info("Corpus: %s", settings.corpus)
    corpus = open_corpus(settings.corpus, settings.read_options())
    entries = tracked(islice(corpus.entries(), settings.max_documents), "Counting")
    counts = count_phrases(entries, list(dict.fromkeys(words)))
    if not counts.words:
        raise InputError(
            f"The corpus has no words to count ({counts.ledger.summary() or 'it is empty'})."
        )
    write_csv(counts.table, out)
    summary = f"Counted {len(counts.table):,} phrases in {counts.words:,} words: {out}"
    if counts.ledger.reasons:
        dropped = out.with_name(f"{out.name.split('.')[0]}-dropped.csv")
        write_csv(drop_table([counts.ledger]), dropped)
        summary += f"\nLeft out ({counts.ledger.summary()}): {dropped}"
    return summary
