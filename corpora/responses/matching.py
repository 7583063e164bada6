"""Tying each response to its word. Every word is checked, so a shift cannot pass unseen."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from corpora.errors import InputError
from corpora.io.numbers import read_numbers
from corpora.io.tables import first_line_where
from corpora.ledger import Ledger
from corpora.responses.dataset import Texts, drop_responses


def natural_order(name: str) -> list[object]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def numbered(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The table with `position` as whole numbers, which every row must have."""
    positions = read_numbers(cells["position"], path, whole=True)
    if (lacking := positions.isna() | (cells["text"] == "") | (cells["word"] == "")).any():
        raise InputError(
            f"{path}, line {first_line_where(lacking)}, lacks its text, position or word."
        )
    words = cells["word"].str.normalize("NFC")
    return cells.assign(position=positions.astype(int), word=words)


def texts_from(words: pd.DataFrame, path: Path) -> dict[str, list[str]]:
    """Each text's words in order of `position`, from rows that may repeat them in any order."""
    distinct = words[["text", "position", "word"]].drop_duplicates()
    if (clash := distinct.duplicated(["text", "position"])).any():
        text, position, word = distinct[clash].iloc[0]
        other = distinct["word"][
            (distinct["text"] == text) & (distinct["position"] == position)
        ].iloc[0]
        raise InputError(
            f"{path}, line {first_line_where(clash)}: word {position} of text {text} is '{word}'"
            f" here and '{other}' above."
        )
    texts = {}
    for id, of_text in distinct.sort_values("position").groupby("text"):
        steps = of_text["position"].diff().fillna(max(of_text["position"].iloc[0], 1))
        if (steps != 1).any():
            raise InputError(
                f"{path} has no row for the word before"
                f" '{of_text['word'][first_line_where(steps != 1)]}' in text {id}. The model reads"
                " whole texts, so list every word, with an empty response if it has none."
            )
        texts[str(id)] = list(of_text["word"])
    return {id: texts[id] for id in sorted(texts, key=natural_order)}


def match_words(responses: pd.DataFrame, texts: Texts, path: Path, ledger: Ledger) -> pd.DataFrame:
    """Adds `index`: the place in its text of the word that `position` and `word` name."""
    labels = responses[["text", "position", "word"]].drop_duplicates().sort_values("position")
    places = []
    for id, of_text in labels.groupby("text"):
        if id not in texts:
            raise InputError(
                f"{path} has responses to the text '{id}', which is not among the texts."
            )
        places.append(of_text.assign(index=_walk(texts[str(id)], of_text, f"{path}, text {id}")))
    matched = responses.merge(pd.concat(places), "left", ["text", "position", "word"]).set_axis(
        responses.index
    )
    return drop_responses(
        matched, matched["index"] < 0, "a mark that is no word of the text", ledger
    )


def _walk(words: Sequence[str], labels: pd.DataFrame, where: str) -> list[int]:
    """Only a mark that stands alone, or words joined by a dash, may move the count."""
    letters, offset = [_letters(word) for word in words], -1
    found: dict[int, tuple[str, int]] = {}
    indices = []
    for position, label in zip(labels["position"], labels["word"], strict=True):
        wanted, index = _letters(label), position + offset
        if found.get(position, (None,))[0] == wanted:  # another spelling of the same word
            indices.append(found[position][1])
            continue
        while wanted and letters[index : index + 1] == [""]:
            index += 1
        if not wanted and letters[index : index + 1] != [""]:
            offset, index = offset - 1, -1
        else:
            ends = range(index, min(index + 1 + label.count("-"), len(words))) if index >= 0 else ()
            end = next((end for end in ends if "".join(letters[index : end + 1]) == wanted), None)
            if end is None or position in found:
                there = f"'{words[index]}'" if 0 <= index < len(words) else "no word"
                raise InputError(
                    f"{where}, word {position}: the responses have '{label}' where the text has"
                    f" {there}."
                )
            offset, index = end - position, end
        found[position] = wanted, index
        indices.append(index)
    return indices


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def stack_measures(words: pd.DataFrame, measures: Mapping[str, str], path: Path) -> pd.DataFrame:
    """One row for each word and measure. `measures` maps each measure's name to its column."""
    labels = words[["text", "position", "word"]]
    return pd.concat(
        labels.assign(measure=name, response=read_numbers(words[column], path))
        for name, column in measures.items()
    )
