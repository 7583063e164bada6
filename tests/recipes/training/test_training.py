import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer, OPTForCausalLM

import speechprobe
from speechprobe import InputError
from speechprobe.recipes.training import steps
from speechprobe.recipes.training.settings import TrainingSettings
from tests.support.builders import CLI, flags, read_csv
from tests.support.lab import write_training_corpus
from textprobe.checkpoints import list_checkpoints
from textprobe.training.loss import next_token_loss
from textprobe.training.presets import PRESETS
from textprobe.training.trainer import Schedule, _arguments

SHORT = {
    "preset": "tiny",
    "tokens_per_step": 512,
    "tokens": 512 * 24,
    "checkpoint_tokens": 512 * 6,
    "device": "cpu",
}
FLAGS = flags(**SHORT)


def train_model(settings):
    return steps.train_model(TrainingSettings.checked(settings))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_training_corpus(tmp_path_factory.mktemp("training") / "corpus.jsonl")


@pytest.fixture(scope="module")
def trained(corpus):
    train_model({**SHORT, "corpus": str(corpus), "out": str(corpus.parent / "model")})
    return corpus.parent / "model"


def record(folder):
    return json.loads((folder / "training.json").read_text())


@pytest.mark.parametrize(
    ("name", "shape", "tokens", "rate", "millions"),
    [
        ("125m", (768, 12, 12, 3072), 819_200, 3e-4, 92),
        ("350m", (1024, 16, 24, 4096), 409_600, 1e-4, 312),
        ("1.3b", (2048, 32, 24, 8192), 204_800, 1e-4, 1_227),
    ],
)
def test_the_papers_presets(tmp_path, name, shape, tokens, rate, millions):
    with torch.device("meta"):
        model = OPTForCausalLM(PRESETS[name].config())
    decoder = model.model.decoder
    block = decoder.layers[0]
    assert (
        block.fc1.in_features,
        block.self_attn.num_heads,
        len(decoder.layers),
        block.fc1.out_features,
    ) == shape
    assert (decoder.embed_tokens.num_embeddings, model.config.max_position_embeddings) == (
        8_192,
        1_024,
    )
    assert block.do_layer_norm_before
    assert decoder.project_in is decoder.project_out is None
    assert round(model.num_parameters() / 1e6) == millions
    for batch in (None, 7, 64):
        arguments = _arguments(Schedule(PRESETS[name], 1_000), tmp_path, 0, True, batch)
        assert arguments.train_batch_size * arguments.gradient_accumulation_steps * 1_024 == tokens
        assert (arguments.learning_rate, arguments.warmup_steps) == (rate, 100)


def test_our_loss_and_its_gradients_are_the_models_own():
    model, tokens = OPTForCausalLM(PRESETS["tiny"].config()), torch.randint(3, 8_192, (3, 128))
    output = model(tokens, labels=tokens, output_hidden_states=True)
    ours = next_token_loss(output.hidden_states[-1], model.lm_head.weight, tokens)
    torch.testing.assert_close(ours, output.loss)
    weights = list(model.parameters())
    gradients = [
        torch.autograd.grad(loss / 2, weights, retain_graph=True) for loss in (ours, output.loss)
    ]
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-3)


def test_checkpoints_follow_tokens():
    schedule = Schedule(PRESETS["125m"], 60)
    assert [step for step in range(61) if schedule.saves_at(step)] == [0, 25, 49, 60]


@pytest.mark.slow
def test_training_leaves_ordinary_checkpoints_and_no_optimiser_state(trained):
    checkpoints = list_checkpoints(trained)
    assert list(checkpoints) == [512 * step for step in (0, 6, 12, 18, 24)]
    tokenizer = AutoTokenizer.from_pretrained(checkpoints[0])
    assert len(tokenizer) == 8_192
    assert tokenizer.decode(tokenizer("Café up")["input_ids"]) == "</s>Café up"
    losses = read_csv(trained / "loss.csv")["validation_loss"].dropna()
    assert len(losses) == 5
    assert losses.iloc[-1] == pytest.approx(record(trained)["validation_loss"])
    assert losses.iloc[-1] < losses.iloc[0] - 1
    assert not list(trained.rglob("optimizer*"))
    assert (trained / "loss.png").exists()


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(corpus, trained, tmp_path):
    process = subprocess.Popen([*CLI, "train", "--corpus", corpus, "--out", "model", *FLAGS])
    while process.poll() is None and len(list_checkpoints(tmp_path / "model")) < 3:
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert "perplexity" not in record(tmp_path / "model")
    train_model({**SHORT, "corpus": str(corpus), "out": "model"})
    assert record(tmp_path / "model")["validation_loss"] == pytest.approx(
        record(trained)["validation_loss"], abs=1e-5
    )
    ours, whole = (
        load_file(list_checkpoints(f)[512 * 24] / "model.safetensors")
        for f in (tmp_path / "model", trained)
    )
    torch.testing.assert_close(ours, whole, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_two_processes_train_together(corpus, trained, tmp_path, monkeypatch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    launch = flags(nproc_per_node=2, master_addr="127.0.0.1", master_port=port)
    train = ["speechprobe", "train", *flags(corpus=corpus, out="model", **SHORT)]
    subprocess.run(["torchrun", *launch, "--no-python", *train], check=True)
    assert record(tmp_path / "model")["validation_loss"] == pytest.approx(
        record(trained)["validation_loss"], abs=0.02
    )


@pytest.mark.slow
def test_faults_stop_training_and_overwrite_nothing(
    corpus, trained, text_corpus, tmp_path, monkeypatch
):
    before = {
        file: file.stat().st_mtime_ns for file in trained.rglob("*.*") if file.suffix != ".lock"
    }
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/counts.csv").write_text("mine")
    for change, message in (
        ({"out": str(trained), "seed": 1}, "holds another training run"),
        ({"out": "mine"}, "is not empty"),
        ({"corpus": str(text_corpus)}, "too small: it gives"),
        ({"preset": "125m", "tokens_per_step": 819_200}, "too small for this preset"),
        ({"learning_rate": 1e30}, "no longer finite"),
    ):
        with pytest.raises(InputError, match=message):
            train_model({**SHORT, "corpus": str(corpus), "out": "new", **change})
    assert list(list_checkpoints(tmp_path / "new")) == [0]
    assert before == {file: file.stat().st_mtime_ns for file in before}
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000))
    with pytest.raises(InputError, match="GB of disk"):
        train_model({**SHORT, "corpus": str(corpus), "out": "other"})


@pytest.mark.slow
def test_a_sweep_probes_every_checkpoint_with_the_models_own_counts(trained, text_corpus):
    study = {"corpus": text_corpus, "min_per_phrase": 5, "experiment": "standalone"}
    twin = {"control": ["none", "untrained"], "untrained_revision": "tokens-0"}
    results = speechprobe.run(model=trained, **study, **twin)
    logits, untrained = (rows for _, rows in results.table("logits").groupby("control"))
    assert untrained["logit"].tolist() == logits["logit"].head(len(untrained)).tolist()
    assert logits["revision"].unique().tolist() == [
        path.name for path in list_checkpoints(trained).values()
    ]
    assert logits.groupby("revision")["item"].agg(frozenset).nunique() == 1
    counts = read_csv(trained / "counts.csv").set_index("phrase")
    assert (
        logits["verb_count"].to_numpy() == counts["verb_count"][logits["phrase"]].to_numpy()
    ).all()
    assert list(results.table("sweep")["tokens_seen"].unique()) == list(list_checkpoints(trained))
    assert (results.folder / "figures/sweep.png").exists()
    assert 'id="table-sweep"' in (results.folder / "report.html").read_text("utf-8")
