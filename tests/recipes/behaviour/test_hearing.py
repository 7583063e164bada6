import pytest

from speechprobe.recipes.behaviour.hearing import status_of, was_heard


@pytest.mark.parametrize(
    ("transcript", "hypothesis", "expected"),
    [
        ("Pick it [up] and give up.", "pick it and give up", False),
        ("Pick it up and give [up].", "pick it and give up", True),
        ("Pick it up and give [up].", "Pick it UP, and give in.", False),
        ("The piled [up] vapours.", "The piled-up vapor is", True),
        ("They make [up] the staff.", "They makeup the staff.", True),
        ("It ran [uphill].", "It ran up hill.", True),
        ("He looked [up] at it.", "He looked upon it.", False),
        ("A [up].", "up b", True),
        ("They [pick up] speed.", "They pick it up speed.", False),
        ("In [nineteen eighty four] he left.", "In 1984, he left.", True),
        ("Ask [mister] Lee.", "Ask Mr. Lee.", True),
        ("I [don’t] know.", "I don't know.", True),
        ("[Up].", "", False),
    ],
)
def test_a_unit_is_heard_only_in_its_own_place(transcript, hypothesis, expected):
    unit = transcript.index("["), transcript.index("]") - 1
    text = transcript.replace("[", "").replace("]", "")
    assert was_heard(text, unit, hypothesis, "en") is expected


def test_an_accent_counts_where_it_makes_another_word():
    assert not was_heard("Das ist schön.", (8, 13), "Das ist schon.", "de")
    assert was_heard("Das ist schön.", (8, 13), "das ist SCHÖN", "de")


def test_loops_and_silence_are_told_from_a_transcript_that_repeats():
    chant = "up " * 40
    assert status_of(chant, True, "She picked up the phone.") == "looping"
    assert status_of("She picked up the", False, "She picked up the phone.") == "looping"
    assert status_of(chant, True, chant) == "ok"
    assert status_of(" ... ", True, "Up.") == "empty"
