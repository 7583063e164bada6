import json
import subprocess
import sys

import pytest
from typer.main import get_command

from speechprobe.commands.app import app, main
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.settings.given import gather_settings
from tests.support.builders import ROOT, read_csv


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line in this process, and gives its exit status and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["speechprobe", *map(str, arguments)])
        try:
            status = main()
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


def test_help_imports_nothing_heavy():
    code = (
        "import sys, speechprobe.commands.app; sys.exit(bool({'torch', 'pandas', 'numpy'} &"
        " set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_torch_waits_until_a_network_is_needed():
    code = "import sys; from speechprobe import *; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("name", ["run", "layers", "count"])
def test_the_help_shows_each_flags_words_even_in_brackets(command, monkeypatch, name):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 300)
    _, printed = command(name, "--help")
    helps = [flag.help.replace("`", "") for flag in get_command(app).commands[name].params]
    assert any("[up]" in text for text in helps)
    assert [text for text in helps if text not in printed] == []


def test_bare_commands_continue_the_users_run(command, speech_corpus, small_whisper, tmp_path):
    (tmp_path / "runs/sample").mkdir(parents=True)
    sample = {"format_version": 1, "kind": "study", "settings": {"corpus": "sample"}}
    (tmp_path / "runs/sample/run.json").write_text(json.dumps(sample))
    flags = [
        "--aligner",
        speech_corpus / "times.ctm",
        "--min-per-phrase",
        2,
        "--model",
        small_whisper,
        "--control",
        "none",
    ]
    assert not command("align", "--corpus", speech_corpus, *flags)[0]
    for component in ("encoder", "decoder"):
        status, printed = command("probe", "--component", component)
        assert not status
        assert f"Corpus: {speech_corpus}" in printed
        assert f"small-whisper {component}" in printed
    [effects] = tmp_path.glob("runs/*/effects.csv")
    assert set(read_csv(effects)["component"]) == {"encoder", "decoder"}
    assert "holds a run on" in command("align", "--corpus", "sample", "--out", effects.parent)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --corpus /no/such/place", "There is no corpus at /no/such/place"),
        ("run --model ./absent", "There is no model at"),
        ("run --model a/b/c", "Could not get the model 'a/b/c'"),
        ("run --standalone maybe", "'preposition' or 'any'"),
        ("run --min-per-phrase 0", "'min_per_phrase' cannot be '0'"),
        ("run --min-per-phrase few", "'min_per_phrase' cannot be 'few'"),
        ("run --target pick-up", "one word"),
        ("run --seed 1 --seed 2", "--seed takes one value, and was given 2: 1, 2"),
        ("run --forget sead", "Did you mean 'seed'?"),
        ("run --colour", "No such option"),
        ("align --aligner mfa", "is not ctc, whisperx, romanised"),
        ("align --device cuda:99", "no device 'cuda:99'"),
        ("align --counts ./absent.csv", "--counts takes a counts file"),
        ("align --tagger nonesuch", "neither installed nor a folder"),
        ("align --shard 3/2", "I from 1 to N"),
        ("run absent.toml", "does not exist"),
        ("run --corpus {text}", "needs a language model"),
        ("run --corpus {text} --model {whisper}", "needs audio"),
        ("run --corpus {text} --model {lm} --component encoder", "has no encoder"),
        ("run --corpus {text} --model {lm}", "No phrase has 20 usable items"),
        ("count --corpus {text}", "a .csv file to write"),
        ("report --out runs/typo", "There is no run in"),
        ("analyze --out runs/typo --formula logit~freq", "There is no run in"),
        ("layers --label f0 manner", "Give each value its own flag"),
        ("time", "Did you mean 'times'? See --help."),
        ("times", "Name the recordings with --corpus"),
        ("times --corpus {text}", "is text, with no audio"),
        ("predict", "needs responses and a model"),
        ("train --corpus {text} --out x", "'preset' is needed"),
    ],
)
def test_a_mistake_gets_one_line(command, text_corpus, small_whisper, small_lm, arguments, message):
    status, _ = command(
        *arguments.format(text=text_corpus, whisper=small_whisper, lm=small_lm).split()
    )
    assert message in status
    assert "\n" not in status


def test_a_folder_of_other_files_is_left_alone(command, tmp_path):
    (tmp_path / "items.csv").write_text("mine")
    assert "could be overwritten" in command("align", "--out", tmp_path)[0]


def test_count_writes_its_file_and_what_it_left_out(command, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Give up, give in, give."}\n{broken\n')
    assert not command(
        "count", "--corpus", "a.jsonl", "--target", "up", "--target", "in", "--out", "c.csv"
    )[0]
    assert (
        tmp_path / "c.csv"
    ).read_text() == "phrase,phrase_count,verb_count\ngive in,1,3\ngive up,1,3\n"
    assert read_csv(tmp_path / "c-dropped.csv")["id"].tolist() == ["a.jsonl:2"]


@pytest.mark.online
def test_fetch_gets_the_tagger_and_aligner_too(command):
    status, printed = command("fetch", "--model", "openai/whisper-tiny")
    assert not status
    assert all(
        f"{name}: " in printed for name in ("en_core_web_sm", "whisper-tiny", "wav2vec2-base-960h")
    )


def test_flags_override_a_study_file_whose_paths_are_its_own(command, tmp_path):
    (tmp_path / "lab/texts").mkdir(parents=True)
    study = tmp_path / "lab/study.toml"
    study.write_text(
        '\ufeffCorpus = "texts"\nmin-per-phrase = 3\nseed = 1\nmodel = ["a/b@step1", {name = "c/d",'
        ' counts = "texts"}]\n'
    )
    settings = StudySettings.checked(
        gather_settings(StudySettings, study, {"seed": 2, "target": None}).values
    )
    assert (settings.corpus, settings.min_per_phrase, settings.seed) == (
        str(tmp_path / "lab/texts"),
        3,
        2,
    )
    assert [(m.name, m.revision, m.counts) for m in settings.model] == [
        ("a/b", "step1", None),
        ("c/d", None, settings.corpus),
    ]
    study.write_text("min_per_phrases = 3")
    assert "Did you mean 'min_per_phrase'?" in command("run", study)[0]
