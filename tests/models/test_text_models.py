import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.language.words import word_spans
from corpora.records import Drop
from speechprobe.models.protocol import Hardware, Passage, Target, View
from tests.support.builders import ROOT, hub_folder, load_model, save_language_model
from textprobe.loading import load_language_model
from textprobe.tokens import TokenizedText

pytestmark = pytest.mark.online

TEXTS = ["Up we go, so pick it up and give up now.", "The café’s upholsterer set up shop", "Up"]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
CONFIGS = {
    "opt": lambda: transformers.OPTConfig(**SIZES, ffn_dim=64, word_embed_proj_dim=32),
    "gpt-neo": lambda: transformers.GPTNeoConfig(
        hidden_size=32,
        num_layers=2,
        num_heads=2,
        attention_types=[[["global", "local"], 1]],
        window_size=4,
    ),
    "olmo-3": lambda: transformers.Olmo3Config(**SIZES, intermediate_size=64, sliding_window=4),
}


def every_word(text):
    return Passage(text, tuple(Target(f"{text}:{a}", a, b) for a, b in word_spans(text)))


def read(reader, passages):
    return {id: vectors for _, id, vectors in reader.read(passages, [View("text")])}


@pytest.mark.parametrize(
    "name",
    ["EleutherAI/pythia-70m", "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M", *CONFIGS],
)
def test_batched_and_cut_short_equals_a_plain_pass(tmp_path, name):
    folder = save_language_model(tmp_path, CONFIGS[name]()) if name in CONFIGS else hub_folder(name)
    reader = load_model(folder)
    tokenizer = reader.tokenizer
    assert reader.network.dtype == torch.float32
    tokenizer.padding_side = "left"
    ours = read(reader, [*map(every_word, TEXTS)])
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    for text in TEXTS:
        encoded = tokenizer(text, return_tensors="pt")
        with torch.no_grad():
            states = torch.cat(
                model(encoded["input_ids"], output_hidden_states=True).hidden_states[1:]
            )
        for target in every_word(text).targets:
            expected = states[:, encoded.char_to_token(target.char_end - 1)].numpy()
            assert np.linalg.norm(ours[target.id] - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.fixture(scope="module")
def loaded(small_lm):
    return load_model(small_lm)


def test_the_token_that_holds_the_target_is_read_inside_a_word(loaded):
    text = TokenizedText(loaded.tokenizer, "an upholsterer")
    position = text.position(3, 14, focus=4)
    assert "up" in loaded.tokenizer.decode(text.ids[position])
    assert position < text.position(3, 14) == len(text.ids) - 1


def test_a_word_that_shares_its_token_is_dropped(loaded):
    [vectors] = read(loaded, [Passage("the dog 's bone", (Target("s", 9, 10),))]).values()
    [shared] = read(loaded, [Passage("the dog's bone", (Target("s", 8, 9),))]).values()
    assert isinstance(vectors, np.ndarray)
    assert isinstance(shared, Drop)
    assert "shares a token" in shared.reason


@given(st.integers(0, 1), st.integers(1, 500), st.integers(6, 64))
def test_a_window_holds_its_token_with_half_the_context(prefix, position, context):
    start = TokenizedText.window_start(SimpleNamespace(prefix_length=prefix), position, context)
    length = prefix + position - start + 1
    assert min(position + 1, context // 2) <= length <= context


def test_a_text_longer_than_the_context_is_windowed(tmp_path):
    config = transformers.GPT2Config(n_embd=16, n_layer=2, n_head=2, n_positions=16)
    reader = load_model(save_language_model(tmp_path, config))
    words = " ".join(["a", "b", "c"] * 10)
    last = read(reader, [every_word(words)])[f"{words}:58"]
    window = words[31:]  # from the 17th token, with its space
    np.testing.assert_allclose(last, read(reader, [every_word(window)])[f"{window}:27"], atol=1e-5)


def test_twins_follow_their_seed_and_a_device_map_changes_nothing(small_lm, loaded):
    def vectors(device_map=None, **options):
        return read(
            load_model(small_lm, Hardware("cpu", device_map), **options), [every_word("Up")]
        )["Up:0"]

    np.testing.assert_array_equal(
        vectors(untrained_seed=5), vectors(untrained_seed=5, device_map="auto")
    )
    np.testing.assert_array_equal(vectors(), vectors(device_map="auto"))
    assert not np.allclose(vectors(untrained_seed=5), vectors(untrained_seed=6))


def test_models_that_would_mislead_are_refused(tmp_path, small_lm, monkeypatch):
    with pytest.raises(InputError, match="reads later words"):
        load_language_model(
            save_language_model(
                tmp_path / "bert", transformers.BertConfig(**SIZES, intermediate_size=8)
            )
        )

    (tmp_path / "remote").mkdir()
    (tmp_path / "remote/config.json").write_text(
        '{"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}'
    )
    (tmp_path / "remote/mine.py").write_text("open('ran', 'w')")
    with pytest.raises(InputError, match="--trust-remote-code"):
        load_language_model(tmp_path / "remote")
    assert not (tmp_path / "ran").exists()

    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1_000))
    with pytest.raises(InputError, match=r"--dtype float16, --device-map auto"):
        load_language_model(small_lm)


def test_running_out_of_memory_halves_the_batch(small_lm):
    def limit(_module, _arguments, options):
        if options["input_ids"].numel() > most:
            raise torch.OutOfMemoryError("CUDA out of memory")

    reader, passages = load_model(small_lm), [every_word(f"{n} {TEXTS[0]}") for n in range(20)]
    expected = read(reader, passages)
    with reader.network.register_forward_pre_hook(limit, with_kwargs=True):
        most = 70
        for _, id, vectors in reader.read(passages, [View("text")]):
            np.testing.assert_allclose(vectors, expected.pop(id), atol=1e-5)
        assert (reader.batch_size, expected) == (2, {})
        most = 1
        with pytest.raises(InputError, match="even on one input"):
            reader.read(passages, [View("text")])


@pytest.mark.slow
def test_model_code_imports_without_spacy_or_an_audio_library():
    code = (
        "import sys; sys.modules.update(spacy=None, librosa=None, soundfile=None)\n"
        "from speechprobe.models.catalogue import identify\n"
        "assert identify('m', {'model_type': 'whisper'}).hears"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_opt_350m_is_read_before_its_last_states_are_narrowed(tmp_path):
    config = transformers.OPTConfig(
        **SIZES, ffn_dim=64, word_embed_proj_dim=8, do_layer_norm_before=False
    )
    folder = save_language_model(tmp_path, config)
    reader, whole = load_model(folder), transformers.AutoModel.from_pretrained(folder).eval()
    [vectors] = read(reader, [every_word("Up")]).values()
    assert vectors.shape == (2, 32)
    with torch.no_grad():
        expected = whole(reader.tokenizer("Up", return_tensors="pt")["input_ids"]).last_hidden_state
        torch.testing.assert_close(
            whole.decoder.project_out(torch.tensor(vectors[-1])), expected[0, -1]
        )
