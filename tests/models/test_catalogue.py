import json

import numpy as np
import pytest
import torch

from corpora.errors import InputError
from speechprobe.models.catalogue import Catalogue, ModelSpec, identify
from speechprobe.models.hooks import pooling
from speechprobe.models.protocol import Family, Hardware
from speechprobe.settings.groups import MachineSettings, ModelChoice, ModelSettings
from tests.support.builders import save_language_model


@pytest.mark.parametrize(
    ("kind", "components"),
    [
        ("whisper", ("encoder", "decoder")),
        ("wav2vec2-bert", ("encoder",)),
        ("data2vec-audio", ("encoder",)),
        ("olmo3", ("text",)),
    ],
)
def test_a_family_is_known_by_its_config(kind, components):
    assert identify("m", {"model_type": kind}).components == components


@pytest.mark.parametrize("kind", ["audio-spectrogram-transformer", "bert", "t5", "nonesuch", None])
def test_an_unknown_family_is_refused_without_its_weights(tmp_path, kind):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(InputError, match=f"of the type '{kind}'.*wav2vec2-BERT"):
        Catalogue().find(ModelChoice(name=str(tmp_path)))


@pytest.mark.online
def test_a_process_holds_one_model_and_never_serves_old_weights(tmp_path):
    def load():
        [model] = Catalogue().find(ModelChoice(name=str(tmp_path)))
        return model.load(Hardware("cpu"))

    save_language_model(tmp_path, seed=1)
    first = load()
    assert load() is first
    save_language_model(tmp_path, seed=2)
    assert not torch.equal(load().network.embed_in.weight, first.network.embed_in.weight)


def test_an_infinite_frame_spoils_only_the_words_that_hold_it():
    stack, states = torch.nn.Linear(1, 2), torch.arange(8.0).reshape(2, 4, 1)
    states[0, 1] = torch.inf
    places = [(0, range(2)), (0, range(2, 4)), (1, range(4))]
    with torch.no_grad(), pooling(stack, [stack], places) as pool:
        output = stack(states)
    spoiled, *others = pool.vectors()[:, 0]
    assert np.isnan(spoiled).all()
    np.testing.assert_allclose(others, [output[0, 2:].mean(0), output[1].mean(0)], rtol=1e-5)


@pytest.mark.parametrize(
    ("given", "heard", "read"),
    [
        ({"device": "cuda", "scheduler": "tcp://127.0.0.1:1"}, "float16", "float32"),
        ({"dtype": "bfloat16-mixed"}, "bfloat16-mixed", "float32"),
        ({"dtype": "float16"}, "float16", "float16"),
    ],
)
def test_only_families_that_bear_rounding_leave_float32_unasked(given, heard, read):
    class Settings(ModelSettings, MachineSettings):
        pass

    found = [
        Catalogue().configure(
            ModelSpec("a", Family("a", ("a",), True, bears_rounding=bears)), Settings(**given)
        )
        for bears in (True, False)
    ]
    assert [model.options.dtype for model in found] == [heard, read]
