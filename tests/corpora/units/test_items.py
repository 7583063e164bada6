from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.io.spreadsheets import write_csv
from corpora.units.items import read_items
from corpora.units.spans import choose_span
from speechprobe.engine.running.workers import Workers
from speechprobe.engine.store import Store
from speechprobe.engine.units import time_units
from speechprobe.settings.groups import MachineSettings


def items_of(content, hears=True, **chosen):
    path = Path("items.csv").resolve()
    path.write_text(content, "utf-8")
    return read_items(path, chosen, hears)


def reasons(items):
    return {drop.id: drop.reason for drop in items.ledger.listed}


@pytest.fixture
def _audio():
    noise = np.random.default_rng(0).normal(0, 0.1, 160_000)
    for name in "ab":
        soundfile.write(f"{name}.wav", noise, 16_000)


@given(st.lists(st.sampled_from(["up", "Up,", "cup", "up-to-date", "“UP”", "it"])), st.data())
def test_an_occurrence_is_that_use_of_the_whole_word(words, data):
    words = [*words, "up"]
    uses = [n for n, word in enumerate(words) if word in ("up", "Up,", "“UP”")]
    nth, text = data.draw(st.integers(1, len(uses))), " ".join(words)
    first, last = choose_span("up", text, nth)
    assert text[first:last].lower() == "up"
    assert text[:first].count(" ") == uses[nth - 1]


def test_every_row_is_read_or_has_its_reason():
    items = items_of(
        "Sentence;Target Word;Occurrence;Cond\n"
        "Pick it up and give up.;up;2;a\n"
        "Pick it up and give up.;up;;a\n"
        "Pick it up and give up.;Give up;NA;b\n"
        "Pick it up and give up.;up;3;b\n"
        "A set-up.;up;;b\n"
        ";up;;b\n"
        "Up we go.;up;x;b\n"
        "Pick it up and give up.;up;last;b\n"
    )
    assert items.units[["item", "char_start", "word", "Cond"]].to_numpy().tolist() == [
        ["1", 20, "up", "a"],
        ["3", 15, "give up", "b"],
        ["8", 20, "up", "b"],
    ]
    assert items.units["segment"].nunique() == 1
    assert reasons(items) == {
        "2": "word is in its text more than once, and no occurrence is given",
        "4": "word is in its text fewer times than its occurrence",
        "5": "word is not in its text",
        "6": "row has no text",
        "7": "occurrence is not a whole number",
    }
    assert len(items.rows) == items.ledger.entered == 8


def test_columns_come_through_unchanged_even_with_names_of_ours():
    content = "item,text,word,duration,SNR,code\n1,null,null,long,-6.10,007\n1,a b,b,short,+2,010\n"
    items = items_of(content)
    write_csv(items.rows, Path("again.csv"))
    assert Path("again.csv").read_text("utf-8") == content
    units = items.units.to_dict("list")
    assert (units["item"], units["items_item"]) == (["1", "2"], [1, 1])
    assert (units["items_duration"], units["SNR"]) == (["long", "short"], [-6.1, 2])
    assert units["code"] == ["007", "010"]


def test_occurrences_counted_from_zero_are_refused():
    with pytest.raises(InputError, match="Count from 1"):
        items_of("text,word,occurrence\nup up,up,0\nup up,up,1\n")


@pytest.mark.usefixtures("_audio")
def test_a_word_in_a_mark_is_never_swapped_for_another_use():
    items = items_of("audio,text,word\na.wav,give up (coughs up) now,up\nb.wav,GIVE UP,up\n")
    assert items.units["text"].tolist() == ["Give up"]
    assert "mark" in reasons(items)["1"]


@pytest.mark.usefixtures("_audio")
def test_times_that_could_be_the_words_or_the_clips_are_refused():
    content = "File,Target,Onset_s,Offset_s\na.wav,up,0.2,0.7\n"
    with pytest.raises(InputError, match="word_start=Onset_s"):
        items_of(content, text="Target", word="Target")
    times = {"word_start": "Onset_s", "word_end": "Offset_s"}
    [unit] = items_of(content, text="Target", word="Target", **times).units.itertuples()
    assert (unit.given_start, unit.given_end, unit.source.audio.start) == (0.2, 0.7, 0)
    assert len(items_of(content, hears=False, text="Target", word="Target").units) == 1


@pytest.mark.usefixtures("_audio")
@pytest.mark.parametrize("times", ["500,750", "6500,6750"])
def test_word_times_may_count_from_the_file_or_the_clip(times):
    header = "audio,text,word,start,end,word_start_ms,word_end_ms\n"
    [unit] = items_of(f"{header}a.wav,give up,up,6,8,{times}\n").units.itertuples()
    assert (unit.given_start, unit.given_end, unit.source.audio.start) == (0.5, 0.75, 6)
    with pytest.raises(InputError, match="from the file's start or from the clip's"):
        items_of(f"{header}a.wav,give up,up,1,8,2000,2500\n")


@pytest.mark.usefixtures("_audio")
def test_given_times_need_no_aligner_and_bad_rows_cost_only_themselves():
    Path("broken.wav").write_bytes(Path("a.wav").read_bytes()[:100_000])
    items = items_of(
        "id,audio,text,word,word_start,word_end\n"
        "good,a.wav,give up,up,1,1.25\n"
        "twin,a.wav,give up,up,1,1.5\n"
        "late,a.wav,give up,up,1000,1250\n"
        "half,a.wav,give up,up,1,\n"
        "gone,c.wav,give up,up,1,1.25\n"
        "cut,broken.wav,give up,up,1,1.25\n"
        "one,b.wav,give up,up,1,1.25\n"
        "two,b.wav,pick up,up,,\n"
    )
    assert reasons(items).keys() == {"late", "half", "gone", "one", "two"}
    with Workers(MachineSettings(device="cpu")) as workers:
        timed, drops = time_units(items.units, pytest.fail, Store(Path("store")), workers)
    assert timed[["item", "duration"]].to_numpy().tolist() == [["good", 0.25], ["twin", 0.5]]
    assert pd.isna(timed[["speech_rate", "pause_before"]]).all(axis=None)
    assert [drop.id for drop in drops] == ["cut"]


@pytest.mark.usefixtures("_audio")
@pytest.mark.parametrize("odd", [",in,0.2,0.7\n,on,0.2,0.7\n", "b.wav,in,0.2,0.7\nb.wav,inn,1,2\n"])
def test_a_few_odd_rows_do_not_turn_word_times_into_cuts(odd):
    usual = "".join(f"{number}.wav,up,0.2,0.7\n" for number in "a123")
    with pytest.raises(InputError, match="could time the word"):
        items_of(f"audio,text,onset,offset\n{usual}{odd}", text="text", word="text")
    cut = items_of("audio,text,word,onset,offset\na.wav,up,up,1,2\na.wav,in,in,3,4\n")
    assert [segment.audio.start for segment in cut.units["source"]] == [1, 3]


@pytest.mark.usefixtures("_audio")
def test_a_row_with_no_text_costs_its_file_no_other_row():
    assert reasons(items_of("audio,text,word\na.wav,give up,up\na.wav,,up\n")).keys() == {"2"}
