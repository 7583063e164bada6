import sys

import pytest

from corpora import opening, text
from corpora.opening import open_corpus

LAYOUT = """
from corpora.layouts import Layout
from corpora.records import Corpus, Segment

def open_verse(location, options):
    if location.path.suffix == ".verse":
        lines = location.path.read_text().splitlines()
        return Corpus("verse", False, "", lambda: (Segment(line, "poem", line) for line in lines))

LAYOUT = Layout("verse", 5, open_verse)
"""


@pytest.fixture
def _with_one_more_file(tmp_path, monkeypatch):
    (tmp_path / "verse.py").write_text(LAYOUT)
    monkeypatch.setattr(text, "__path__", [*text.__path__, str(tmp_path)])
    opening.layouts.cache_clear()
    yield
    opening.layouts.cache_clear()
    del sys.modules["corpora.text.verse"]


@pytest.mark.usefixtures("_with_one_more_file")
def test_a_layout_is_one_file(tmp_path):
    (tmp_path / "a.verse").write_text("Up hill\nand down")
    corpus = open_corpus("a.verse")
    assert [segment.text for segment in corpus.first(1).entries()] == ["Up hill"]
