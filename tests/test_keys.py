import pandas as pd

from speechprobe.keys import view_names


def names(*rows):
    return view_names(pd.DataFrame(rows, columns=["model", "revision", "component"]))


def test_a_name_is_as_short_as_tells_a_model_from_the_others():
    assert names(
        ("openai/whisper-tiny", "a" * 40, "encoder"),
        ("openai/whisper-tiny", "a" * 40, "decoder"),
        ("one/gpt2", "b" * 40, "text"),
        ("two/gpt2", "c" * 40, "text"),
        ("two/gpt2", "d" * 40, "text"),
    ) == [
        "whisper-tiny encoder",
        "whisper-tiny decoder",
        "one/gpt2",
        "two/gpt2 at cccccccccccc",
        "two/gpt2 at dddddddddddd",
    ]


def test_checkpoints_whose_names_begin_alike_are_told_apart():
    """Tables and figures group their rows by these names."""
    assert names(
        ("allenai/olmo", "stage1-step100000", "text"),
        ("allenai/olmo", "stage1-step1000000", "text"),
    ) == ["olmo at stage1-step100000", "olmo at stage1-step1000000"]
