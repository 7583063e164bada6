"""Rules of the tree that no linter holds."""

import re
import subprocess
import sys

import pytest

import speechprobe
from tests.support.builders import ROOT, cli


@pytest.mark.parametrize("package", ["stats", "analyses", "engine", "models", "report"])
def test_the_core_has_no_word_of_verbs_or_phrases(package):
    files = list((ROOT / "speechprobe" / package).rglob("*.py"))
    assert files
    found = [f.name for f in files if re.search(r"(?i)verb(?!os)|phras", f.read_text("utf-8"))]
    assert found == []


def test_tests_import_neither_benchmarks_nor_each_other():
    wrong = re.compile(r"(?m)^\s*(?:from|import) (?:benchmarks|tests[\w.]*\.test_)")
    assert [
        f.name for f in (ROOT / "tests").rglob("*.py") if wrong.search(f.read_text("utf-8"))
    ] == []


def test_the_version_is_the_same_everywhere():
    version = speechprobe.__version__
    assert cli("--version").stdout == f"speechprobe {version}\n"
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


@pytest.mark.slow
def test_every_benchmark_imports():
    names = [f"{f.parent.name}.{f.stem}" for f in ROOT.glob("benchmarks/*.py")]
    assert (
        subprocess.run([sys.executable, "-c", f"import {', '.join(names)}"], cwd=ROOT).returncode
        == 0
    )
