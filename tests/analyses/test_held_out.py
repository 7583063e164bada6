import numpy as np
import pandas as pd
import pytest

from speechprobe import Activations, InputError, probe
from speechprobe.engine.store import Store, VectorStore
from speechprobe.models.protocol import Size

UNITS = 300


@pytest.fixture
def planted(tmp_path):
    """Layer 0 holds only the speaker, and layer 1 holds `pitch` too."""
    rng = np.random.default_rng(0)
    speaker, pitch = np.arange(UNITS) % 30, rng.normal(size=UNITS)
    vectors = rng.normal(size=(UNITS, 2, 40)).astype(np.float32)
    vectors[np.arange(UNITS), :, speaker] += 8
    vectors[:, 1, -1] += 3 * pitch
    units = pd.DataFrame({"speaker": speaker, "take": np.arange(UNITS) // 30, "pitch": pitch})
    units = units.assign(is_high=pitch > 0, town=np.where(speaker % 2, "north", "south"))
    store, keys = VectorStore(Store(tmp_path), "vectors"), [*map(str, range(UNITS))]
    store.write(dict(zip(keys, vectors, strict=True)))
    return Activations("m", "r", "encoder", Size(0, 2), 2, units, [], keys, store)


def test_a_planted_label_is_found_in_its_layer_alone(planted):
    numeric = probe(planted, "pitch", "speaker")
    assert numeric["metric"][0] == "r2"
    assert numeric["high"][0] < 0.05
    assert 0.8 < numeric["value"][1] < 0.9  # the signal's share of the variance
    assert numeric["high"][0] < numeric["low"][1] < numeric["value"][1] < numeric["high"][1]
    classes = probe(planted, "is_high", "speaker")
    assert classes["low"][0] < 0.5 < classes["high"][0] < 0.6
    assert 0.75 < classes["low"][1] < classes["value"][1] < 0.9  # the best that any probe could do


def test_what_only_the_speaker_gives_away_is_lost_with_speakers_held_out(planted):
    assert probe(planted, "town", "take")["value"].min() > 0.85
    assert probe(planted, "town", "speaker")["value"].max() < 0.6


@pytest.mark.parametrize(
    ("label", "groups", "message"),
    [
        ("loudness", "speaker", "no column 'loudness'"),
        ("gap", "speaker", "unknown for 1 of 300 units"),
        ("pitch", "same", "'same' has one value"),
        ("town", "town", "too few values of 'town'"),
        ("name", "speaker", "too few values of 'name'"),
    ],
)
def test_what_cannot_be_probed_names_its_cause(planted, label, groups, message):
    units = planted.units
    units["gap"], units["same"], units["name"] = (
        units["pitch"].shift(),
        1,
        units["speaker"].map(str),
    )
    with pytest.raises(InputError, match=message):
        probe(planted, label, groups)
