"""The Provo corpus (Luke and Christianson 2018): eye tracking over 55 short passages."""

from pathlib import Path

from corpora.io.files import open_text
from corpora.io.tables import read_table
from corpora.ledger import Ledger
from corpora.responses.dataset import Dataset, drop_responses, word_dataset
from corpora.responses.matching import (
    match_words,
    natural_order,
    numbered,
    stack_measures,
    texts_from,
)

PUBLISHED_FILE = "provo_corpus-eyetracking_data.csv"
MEASURES_FILE = "word_measures.tsv"

_PUBLISHED_MEASURES = {
    "first_pass": "ia_first_run_dwell_time",
    "go_past": "ia_regression_path_duration",
    "total": "ia_dwell_time",
}
# The passages were saved as Mac Roman and published as Latin-1.
_MOJIBAKE = str.maketrans({"Õ": "'", "Ô": "'", "Ò": '"', "Ó": '"', "Ñ": "—"})


def read_published(path: Path) -> Dataset:
    """Interest areas number every word, while `Word_Number` starts at 2 and has gaps."""
    needed = {"text": ("text_id",), "position": ("ia_id",), "ia_label": (), "ia_skip": ()}
    cells = read_table(path, {**needed, **dict.fromkeys(_PUBLISHED_MEASURES.values(), ())})
    words = numbered(cells.assign(word=cells["ia_label"].str.translate(_MOJIBAKE)), path)
    texts, ledger = texts_from(words, path), Ledger("read: provo", "responses")
    responses = match_words(stack_measures(words, _PUBLISHED_MEASURES, path), texts, path, ledger)
    # A word that was passed over and fixated later still has a first run, which is no first pass.
    was_skipped = (responses["measure"] != "total") & (words["ia_skip"] == "1")[
        responses.index
    ].to_numpy()
    return word_dataset(
        "provo", texts, drop_responses(responses, was_skipped, "word was skipped", ledger), ledger
    )


def read_measures(path: Path) -> Dataset:
    """A table of measures by word, with the passages as `texts/N.txt` beside it."""
    texts = {}
    for file in sorted(path.parent.glob("texts/*.txt"), key=lambda file: natural_order(file.stem)):
        with open_text(file) as stream:
            texts[file.stem] = stream.read().translate(_MOJIBAKE).split()
    words = numbered(
        read_table(path, {"text": ("text_id",), "position": ("word_number",), "word": ()}), path
    )
    measures = {
        name: name for name in ("first_fix", "first_pass", "go_past", "total") if name in words
    }
    ledger = Ledger("read: provo", "responses")
    return word_dataset(
        "provo",
        texts,
        match_words(stack_measures(words, measures, path), texts, path, ledger),
        ledger,
    )
