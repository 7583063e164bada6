from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.alignment import PHONES, WORDS, Alignment, Timed
from corpora.records import Segment
from corpora.units.parts import NO_PHONES, frame_units, phone_units
from corpora.units.table import Unit, unit_table, with_times
from speechprobe.models.frames import word_frames
from speechprobe.models.protocol import Target


def words():
    said = {(0, 3): "K AH1 P", (4, 8): "S UW P", (9, 12): ""}
    tiers = {WORDS: [], PHONES: []}
    for second, (span, phones) in enumerate(said.items()):
        tiers[WORDS].append(Timed(*span, second, second + 0.75))
        for n, phone in enumerate(phones.split()):
            tiers[PHONES].append(Timed(*span, second + n / 4, second + (n + 1) / 4, label=phone))
    segment = Segment("s", "r", "cup soup hmm", alignment=Alignment(3, tiers))
    return with_times(unit_table(Unit(segment, *span) for span in said), {"s": segment})[0]


def test_a_phone_has_its_own_times_and_its_words_characters():
    phones, drops = phone_units(words())
    assert list(phones["phone"]) == ["K", "AH", "P", "S", "UW", "P"]
    shown = ["item", "part_of", "word", "char_start", "start", "end", "duration"]
    assert list(phones.loc[4, shown]) == ["s:4-8/p1", "s:4-8", "soup", 4, 1.25, 1.5, 0.25]
    assert [(drop.id, drop.reason) for drop in drops] == [("s:9-12", NO_PHONES)]


def test_a_run_of_phones_is_one_unit():
    ups, drops = phone_units(words(), ("AH", "P"))
    assert ups[["word", "phone", "start", "end"]].to_numpy().tolist() == [
        ["cup", "AH P", 0.25, 0.75]
    ]
    assert [drop.reason for drop in drops] == ["word has no AH P", NO_PHONES]
    assert phone_units(words(), ("ZH",))[0].empty


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 20_000), st.integers(1, 500))
def test_frame_units_are_the_frames_that_the_unit_is_pooled_over(start_ms, length_ms):
    start, end = start_ms / 1000, (start_ms + length_ms) / 1000
    frames = frame_units(words()[:1].assign(start=start, end=end), 320)
    times = zip(frames["start"], frames["end"], strict=True)
    read = [frame for time in times for frame in word_frames(Target("", 0, 1, *time), 320, 1500)]
    assert read == list(word_frames(Target("", 0, 1, start, end), 320, 1500))
