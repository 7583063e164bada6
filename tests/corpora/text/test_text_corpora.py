import gzip
import json
import textwrap
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.language.counting import runs as counting
from corpora.language.counting.counts import (
    PACKAGED_COUNTS,
    count_phrases,
    is_counts_file,
    read_counts,
)
from corpora.language.words import fold, word_spans
from corpora.language.wrapping import unwrap
from corpora.opening import open_corpus
from corpora.records import Segment
from tests.support.builders import SENTENCES, split_entries
from tests.support.strategies import texts
from tests.support.workbooks import write_workbook

DOCUMENTS = ['She said, "Give up."', "null"]


def test_every_format_gives_the_same_documents(tmp_path):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in DOCUMENTS)
    (tmp_path / "a.jsonl").write_text(lines)
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(lines.encode()))
    (tmp_path / "c.TXT").write_text("\r\n\r\n".join(DOCUMENTS))
    pd.DataFrame({"path": "x.html", "Text": DOCUMENTS}).to_csv(tmp_path / "d.csv", sep=";")
    pd.DataFrame({"text": DOCUMENTS}).to_parquet(tmp_path / "e.parquet")
    pd.DataFrame({"text": DOCUMENTS, "n": 1}).to_csv(
        tmp_path / "f.txt", sep="\t", encoding="utf-16"
    )
    write_workbook(tmp_path / "g.xlsx", data=[["text"], *([text] for text in DOCUMENTS)])
    (tmp_path / "h.json").write_text(json.dumps([{"text": text} for text in DOCUMENTS], indent=2))
    for file in tmp_path.iterdir():
        assert [document.text for document in split_entries(file)[0]] == DOCUMENTS, file
    (tmp_path / "README.txt").write_text("Not part of the corpus.")
    (tmp_path / "runs/one").mkdir(parents=True)
    (tmp_path / "runs/one/run.json").write_text("{}")
    (tmp_path / "runs/one/items.csv").write_text("text\nOur own output.\n")
    (tmp_path / "more.docx").touch()
    (tmp_path / "unfetched.txt").symlink_to("absent")
    documents, drops = split_entries(tmp_path)
    assert [document.text for document in documents] == DOCUMENTS * 8
    assert [drop.id for drop in drops] == ["README.txt", "more.docx", "unfetched.txt"]


def test_a_name_like_lhotse_or_a_line_like_a_header_changes_nothing(tmp_path):
    (tmp_path / "shortcuts.jsonl").write_text('{"text": "Give up."}')
    assert [d.text for d in split_entries(tmp_path / "shortcuts.jsonl")[0]] == ["Give up."]
    lines = ["She gave up.", "Mind; body; soul", "One, text, two", "text"]
    (tmp_path / "a.csv").write_text("\n".join(["text", *lines]))
    assert [d.text for d in split_entries(tmp_path / "a.csv")[0]] == lines
    (tmp_path / "a.csv").write_text("# Exported today\n# by Ann\nid,text\n1,Up.\n")
    assert [d.text for d in split_entries(tmp_path / "a.csv")[0]] == ["Up."]
    for unknown in (["story", *lines], ["kind,story", "text,She gave up.", "talk,He did not."]):
        (tmp_path / "a.csv").write_text("\n".join(unknown))
        with pytest.raises(InputError, match="no column 'text'"):
            split_entries(tmp_path / "a.csv")
    with pytest.raises(InputError, match="no table with a column 'wav' to take for audio"):
        split_entries(tmp_path / "a.csv", columns={"audio": "wav"})


def test_other_columns_are_attributes_and_an_id_holds_no_path(tmp_path):
    row = {"id": "/home/ann/a.txt", "text": "Give up.", "year": 1900, "source": "talk.mp3"}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    pd.DataFrame([row]).to_csv(tmp_path / "b.csv")
    first, second = split_entries(tmp_path)[0]
    assert first.attributes == second.attributes == {"year": "1900", "source": "talk.mp3"}
    assert first.id == second.id
    assert first.id.startswith("a.txt#")


def test_a_file_gives_the_same_documents_however_it_is_wrapped(tmp_path):
    paragraphs = [" ".join(SENTENCES[n : n + 1 + n % 5]) for n in range(0, 200, 4)]
    for width in (18, 45, 80, 140):
        wrapped = (textwrap.fill(paragraph, width) for paragraph in paragraphs)
        (tmp_path / "a.txt").write_text("\n\n".join(wrapped))
        assert [d.text for d in split_entries(tmp_path)[0]] == paragraphs


def test_a_broken_line_is_dropped_with_its_place(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"text": "a"}\n\n{"text": \n{"text": null}\n{"text": "\\ud83d b"}\n'
    )
    documents, drops = split_entries(tmp_path)
    assert [document.text for document in documents] == ["a", "? b"]
    assert [(d.id, d.reason) for d in drops] == [
        ("a.jsonl:3", "broken JSON line"),
        ("a.jsonl:4", "line has no text"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", '{"title": "a", "story": "b"}'), ("a.csv", "title,story\na,b")],
)
def test_a_missing_text_column_lists_the_columns(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="title, story"):
        split_entries(tmp_path / name)
    assert split_entries(tmp_path / name, text_column="story")[0][0].text == "b"


def count(*documents):
    table = count_phrases([Segment("", "", text) for text in documents], ["up"]).table
    return {phrase: (together, verb) for phrase, together, verb in table.itertuples(index=False)}


def test_counts_are_case_folded_and_stop_at_punctuation():
    assert count("Pick up, PICK UP. Pick, up! pick-up pick", "up pick upward") == {
        "pick up": (2, 5)
    }


@given(st.lists(texts, max_size=4))
def test_counts_equal_a_plain_walk_over_the_words(documents):
    words, phrases = Counter(), Counter()
    for text in map(unwrap, documents):
        spans = word_spans(text)
        words.update(fold(text[a:b]) for a, b in spans)
        for (a, b), (c, d) in zip(spans, spans[1:], strict=False):  # noqa: RUF007
            if fold(text[c:d]) == "up" and not text[b:c].strip(" "):
                phrases[fold(text[a:b])] += 1
    assert count(*documents) == {f"{verb} up": (n, words[verb]) for verb, n in phrases.items()}


def test_workers_give_the_same_counts(monkeypatch, text_corpus):
    alone = count_phrases(open_corpus(str(text_corpus)).entries(), ["up"])
    monkeypatch.setattr(counting, "_BATCH_CHARACTERS", 500)
    pd.testing.assert_frame_equal(
        count_phrases(open_corpus(str(text_corpus)).entries(), ["up"]).table, alone.table
    )


@pytest.mark.slow
def test_the_packaged_counts_are_the_reference_corpus_counted(shared):
    fresh = count_phrases(open_corpus(str(shared / "text/corpus")).entries(), ["up"]).table
    packaged = read_counts(PACKAGED_COUNTS)
    packaged = packaged[packaged["phrase"].str.endswith(" up")]
    assert fresh.to_numpy().tolist() == packaged.to_numpy().tolist()


def test_a_counts_file_may_not_contradict_itself(tmp_path):
    (tmp_path / "c.csv").write_text(
        "Phrase;Phrase count;Verb count\nPick  Up;1.200;5.500\npick up;1200;5500\n"
    )
    assert read_counts(tmp_path / "c.csv").to_numpy().tolist() == [["pick up", 1200, 5500]]
    (tmp_path / "c.csv").write_text("phrase,phrase_count,verb_count\nPick up,1,5\npick up,2,5\n")
    with pytest.raises(InputError, match="line 3: 'pick up' is listed again"):
        read_counts(tmp_path / "c.csv")


def test_counts_are_never_taken_for_prose(tmp_path):
    path = tmp_path / "c.txt"
    path.write_text("bigram\tfreq\tverb_freq\npick up\t1200\t3400\n")
    assert is_counts_file(path)
    assert read_counts(path).to_numpy().tolist() == [["pick up", 1200, 3400]]
    path.write_text("pair\tn\tall\npick up\t1200\t3400\n")
    assert is_counts_file(path)
    with pytest.raises(InputError, match=r"pair, n, all\. Choose one with --column phrase=NAME"):
        read_counts(path)
    chosen = {"phrase": "pair", "phrase_count": "n", "verb_count": "all"}
    assert read_counts(path, chosen).to_numpy().tolist() == [["pick up", 1200, 3400]]
    path.write_text("Phrase, count, and give up.\nThey gave up in 1900.\n")
    assert not is_counts_file(path)
