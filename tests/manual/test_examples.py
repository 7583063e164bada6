"""Every `sh` and `python` block of the manual runs, page by page.

The tutorial runs as typed, in an empty folder. The other pages run among the small files of
`tests/support/lab.py`, with the replacements in STAND_INS.
"""

import contextlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from typer.main import get_command

import speechprobe
from speechprobe.commands.app import app
from tests.support.lab import furnish
from tests.support.pages import PAGES, blocks, shell_lines

SMALL = "--min-per-phrase 5 --experiment standalone --control none"
STUDY_FILE = """
corpus = "recordings"
model = "small-ctc"
min_per_phrase = 5
experiment = "standalone"
control = "none"
out = "runs/study"
"""

# What a page says, and what runs in its place. They are applied in this order.
STAND_INS = {
    "run --corpus sample": "run --corpus recordings --model openai/whisper-small",
    "--corpus sample": "--corpus recordings",
    'open_corpus("sample")': 'open_corpus("recordings")',
    "speechcolab/gigaspeech --subset s": "recordings --model openai/whisper-small",
    "examples/experiment3.toml": "study.toml",  # test_study_files.py runs the file itself
    "run --corpus": f"run {SMALL} --corpus",
    "probe --corpus": f"probe {SMALL} --corpus",
    'until="probe"': 'until="probe", control="none"',
    "--control untrained": "--control none --control untrained --twins 1",
    "train --corpus texts": "train --corpus many-words.jsonl --tokens 512 --tokens-per-step 512",
    "$SLURM_ARRAY_TASK_ID/32": "1/1",
    "times --corpus recordings": "times --corpus recordings --max-documents 2",
    "--aligner corrected": "--aligner recordings",
    "layers --corpus": "layers --max-units 40 --folds 3 --corpus",
    "layer=3": "layer=1",
    "path/to/provo": "reading-times.csv",
    "speechprobe predict": "speechprobe predict --twins 1",
    "openai/whisper-tiny": "small-whisper",
    "openai/whisper-small": "small-ctc",  # which has no 30 s of padding to compute
    "facebook/wav2vec2-base-960h": "small-ctc",
    "EleutherAI/pythia-70m": "small-lm",
    "openai-community/gpt2": "other-lm",
    "dbmdz/german-gpt2": "other-lm",
}

# A line with one of these is not run. Any speechprobe command in it is still parsed.
CANNOT_RUN = {
    r"^make ": "CI is started by make, and the demo takes minutes",
    r"venv|^pip install": "it installs the package",
    r"^hf auth login": "it needs an account",
    r"^dask worker|--scheduler": "it needs a cluster; tests/runs/test_faults.py starts one",
    r"^torchrun": "it needs GPUs; tests/recipes/training starts two processes",
    r"--revision step": "it downloads checkpoints; tests/recipes/verb_particle serves some",
    r"^python -m benchmarks|gigaspeech-layout|confusions/|runs/up\b": "it is a measurement",
}

# A page goes on in a copy of the folder that this one left. For most, that is the first study.
FOLLOWS = {"study": None, "listeners": "items"}

COMMAND = get_command(app)
WITH_EXAMPLES = [name for name, page in PAGES.items() if blocks(page, "sh", "python")]


def arguments_of(line):
    words = shlex.split(line)
    return words[words.index("speechprobe") + 1 :] if "speechprobe" in words else None


def is_runnable(line):
    return not any(re.search(pattern, line) for pattern in CANNOT_RUN)


def run_page(name, stand_ins):
    """Returns the names that the page's Python leaves."""
    names = {}
    for language, code in blocks(PAGES[name], "sh", "python"):
        for part in filter(is_runnable, shell_lines(code)) if language == "sh" else [code]:
            print(f"{name}: {part}")
            for said, used in stand_ins.items():
                part = part.replace(said, used)
            if language == "python":
                exec(compile(part, PAGES[name].name, "exec"), names)
            else:
                assert not COMMAND.main(arguments_of(part), standalone_mode=False)
    return names


def test_every_command_parses_and_every_exception_is_needed():
    every_block = [block for page in PAGES.values() for block in blocks(page, "sh", "python")]
    lines = [line for kind, code in every_block if kind == "sh" for line in shell_lines(code)]
    for line in lines:
        if arguments := arguments_of(line):
            COMMAND.commands[arguments[0]].make_context(arguments[0], arguments[1:])
        else:
            assert not is_runnable(line), line
    said = "\n".join([*lines, *(code for _, code in every_block)])
    assert [words for words in STAND_INS if words not in said] == []
    assert [p for p in CANNOT_RUN if not any(re.search(p, line) for line in lines)] == []


@pytest.mark.slow
@pytest.mark.online
def test_the_tutorial_works_as_typed_in_an_empty_folder():
    assert not any(Path().iterdir())
    run_page("tutorial", {})
    named = re.findall(r"`((?:runs|recordings)/[\w/.-]+)`", PAGES["tutorial"].read_text("utf-8"))
    assert named
    assert [path for path in [*named, "manner.pdf"] if not Path(path).exists()] == []
    peaks = speechprobe.Results("runs/layers").table("peaks").set_index("label")
    assert peaks["above_baseline"]["manner"]


@pytest.fixture(scope="module")
def follow(tmp_path_factory):
    """Runs a page, after the one that it follows, and once only. Returns its folder."""
    lab, start = tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("start")
    furnish(lab)
    for entry in lab.iterdir():
        (start / entry.name).symlink_to(entry)
    (start / "study.toml").write_text(STUDY_FILE, "utf-8")
    finished = {None: start}

    def follow(name):
        if name not in finished:
            folder = tmp_path_factory.mktemp(name) / "lab"
            shutil.copytree(follow(FOLLOWS.get(name, "study")), folder, symlinks=True)
            with contextlib.chdir(folder):
                run_page(name, STAND_INS)
            finished[name] = folder
        return finished[name]

    return follow


@pytest.mark.slow
@pytest.mark.online
@pytest.mark.parametrize("name", [name for name in WITH_EXAMPLES if name != "tutorial"])
def test_a_pages_examples_run(name, follow, monkeypatch):
    """Figures are built but not rendered, which would double the time."""
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: Path(path).touch())
    folder = follow(name)
    lines = [line for _, code in blocks(PAGES[name], "sh") for line in shell_lines(code)]
    outs = re.findall(r"--out (runs/\S+)", "\n".join(filter(is_runnable, lines)))
    assert [out for out in outs if not (folder / out / "run.json").exists()] == []
