"""Small corpora, models and tables for the tests."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from corpora.language.words import word_spans
from corpora.opening import SAMPLE_FOLDER, open_corpus
from corpora.records import Drop, ReadOptions, Segment
from speechprobe.models.catalogue import Catalogue, model_class
from speechprobe.models.protocol import Hardware, Options
from speechprobe.models.sources import locate_model
from speechprobe.settings.groups import ModelChoice

ROOT = Path(__file__).resolve().parents[2]
CLI = [sys.executable, str(ROOT / "cli.py")]
SENTENCES = (ROOT / "scripts/sample_sentences.txt").read_text("utf-8").splitlines()[1:]
HOST_WORDS = [
    *("cup", "soup", "group", "supper", "puppy", "upper", "update", "upset", "support"),
    *("supply", "pupil", "couple", "super", "abrupt", "occupy", "erupt", "rupture", "syrup"),
    *("upon", "upward", "upright", "upstairs", "duplicate", "stupid", "cupboard", "suppose"),
]


def flags(**settings):
    """Settings as the command line spells them."""
    return [
        part
        for name, values in settings.items()
        for value in (values if isinstance(values, list) else [values])
        for part in (f"--{name.replace('_', '-')}", str(value))
    ]


def cli(*arguments, **options):
    return subprocess.run([*CLI, *map(str, arguments)], capture_output=True, text=True, **options)


def forbid_models(monkeypatch):
    """Fail the test if any network or aligner is loaded."""

    def fail(*_):
        pytest.fail("a model was loaded")

    monkeypatch.setattr("speechprobe.models.catalogue.hold", fail)
    monkeypatch.setattr("speechprobe.engine.timing.aligners.hold", fail)


def load_model(folder, hardware=None, **options):
    """A model of any family, apart from the one that the process holds."""
    [spec] = Catalogue().find(ModelChoice(name=str(folder)))
    return model_class(spec.family)(Path(folder), Options(**options), hardware or Hardware("cpu"))


def read_csv(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


@cache
def hub_folder(name):
    return locate_model(name).download()


def split_entries(path, **options):
    entries = list(open_corpus(str(path), ReadOptions(**options)).entries())
    return [[entry for entry in entries if isinstance(entry, kind)] for kind in (Segment, Drop)]


@cache
def sample_segments():
    return {segment.text: segment for segment in split_entries("sample")[0]}


def write_text_corpus(path, extra=()):
    texts = [*SENTENCES, *(f"We talked about the {word} today." for word in HOST_WORDS), *extra]
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), "utf-8")
    return path


def write_speech_corpus(folder):
    """Part of the built-in sample, with even word times in times.ctm to spare the aligner."""
    wanted = {*SENTENCES[0:50:5], *SENTENCES[1:50:5], *SENTENCES[2:50:5], *SENTENCES[-70:-50]}
    shutil.copytree(SAMPLE_FOLDER, folder, dirs_exist_ok=True)
    manifest = json.loads((folder / "GigaSpeech.json").read_text("utf-8"))
    segments = {s.id: s for text, s in sample_segments().items() if text in wanted}
    for recording in manifest["audios"]:
        recording["segments"] = [row for row in recording["segments"] if row["sid"] in segments]
    (folder / "GigaSpeech.json").write_text(json.dumps(manifest), "utf-8")
    lines = []
    for id, segment in segments.items():
        spans = word_spans(segment.text)
        step = round((segment.audio.end - segment.audio.start - 0.2) / len(spans), 2) - 0.01
        lines += [
            f"{id} 1 {0.1 + i * step:.2f} {step:.2f} {segment.text[a:b]}\n"
            for i, (a, b) in enumerate(spans)
        ]
    (folder / "times.ctm").write_text("".join(lines), "utf-8")
    return folder


def save_language_model(folder, config=None, seed=99):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, GPTNeoXConfig

    tokenizer = AutoTokenizer.from_pretrained(hub_folder("EleutherAI/pythia-70m"))
    config = config or GPTNeoXConfig(
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.1,
    )
    config.vocab_size = len(tokenizer)
    torch.manual_seed(seed)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_small_whisper(folder, **changes):
    import torch
    from transformers import AutoTokenizer, WhisperConfig, WhisperModel

    sizes = {
        "d_model": 16,
        "encoder_layers": 3,
        "decoder_layers": 3,
        "encoder_ffn_dim": 32,
        "decoder_ffn_dim": 32,
    }
    heads = {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
    torch.manual_seed(0)
    WhisperModel(WhisperConfig(**{**sizes, **heads, "init_std": 0.2, **changes})).save_pretrained(
        folder
    )
    AutoTokenizer.from_pretrained(hub_folder("openai/whisper-tiny")).save_pretrained(folder)
    return folder


def planted_logits(seed=0, phrases=40, items=5, layers=1, freq=-0.5, predic=0.0, phrase_sd=1.0):
    """Slopes are for each SD, and grow to their full size at the last layer."""
    rng = np.random.default_rng(seed)
    together = np.exp(rng.uniform(2, 8, phrases)).astype(int)
    verb = together + np.exp(rng.uniform(3, 9, phrases)).astype(int)
    phrase, item, layer = (axis.ravel() for axis in np.indices((phrases, items, layers)))
    table = pd.DataFrame(
        {"item": [f"i{n}" for n in phrase * items + item], "phrase": [f"v{n} up" for n in phrase]}
    )
    table = table.assign(layer=layer, phrase_count=together[phrase], verb_count=verb[phrase])
    table["freq"] = np.log(table["phrase_count"])
    table["predic"] = np.log(table["phrase_count"] / (table["verb_count"] - table["phrase_count"]))
    predictors = table[["freq", "predic"]]
    z = (predictors - predictors.mean()) / predictors.std()
    signal = (freq * z["freq"] + predic * z["predic"]) * (layer + 1) / layers
    return table.assign(
        logit=4 + signal + rng.normal(0, phrase_sd, phrases)[phrase] + rng.normal(size=len(table))
    )
