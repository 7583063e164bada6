from dataclasses import dataclass

import matplotlib
import numpy as np
import pandas as pd
import pytest

from speechprobe.engine.store import Store
from speechprobe.report import drawing
from speechprobe.report.page import Picture

TABLE = pd.DataFrame({"word": ["pick", "give"], "logit": [0.5, 1.5]})


@dataclass
class Results:
    tables: dict
    title: str = "Verbs"


class Artist:
    def __init__(self, folder):
        self.folder, self.drawings = folder, 0

    def report(self, results):
        return drawing.draw_once(Store(self.folder / "store"), self.folder, self.draw, results)

    def draw(self, results, folder):
        self.drawings += 1
        files = [folder / "logits.png", folder / "logits.pdf"]
        for file in files:
            file.write_text(f"drawing {self.drawings}")
        yield Picture("logits", results.title, 3.5, files)


@pytest.fixture
def artist(tmp_path):
    artist = Artist(tmp_path)
    artist.first = artist.report(Results({"logits": TABLE}))
    return artist


def test_equal_results_are_not_drawn_again(artist):
    assert artist.report(Results({"logits": TABLE.copy()})) == artist.first
    assert artist.drawings == 1


@pytest.mark.parametrize(
    "results",
    [
        Results({"logits": TABLE}, "Nouns"),
        Results({"others": TABLE}),
        Results({"logits": TABLE.assign(logit=[0.5, 1.5 + 1e-12])}),
        Results({"logits": TABLE.assign(word=["pick", "gave"])}),
        Results({"logits": TABLE.rename(columns={"logit": "rank"})}),
        Results({"logits": TABLE[::-1]}),
    ],
)
def test_other_results_are_drawn_and_so_are_the_first_when_they_return(artist, results):
    artist.report(results)
    assert artist.drawings == 2
    artist.report(Results({"logits": TABLE}))
    assert artist.drawings == 3


def test_a_changed_file_style_or_program_is_drawn_again(artist, monkeypatch):
    changes = [
        (artist.folder / "logits.pdf").unlink,
        lambda: (artist.folder / "logits.png").write_text("edited"),
        lambda: monkeypatch.setitem(matplotlib.rcParams, "font.family", ["serif"]),
        lambda: monkeypatch.setattr(drawing, "_code_digest", lambda: "newer"),
    ]
    for drawings, change in enumerate(changes, 2):
        change()
        for _ in range(2):
            artist.report(Results({"logits": TABLE}))
        assert artist.drawings == drawings


def test_an_input_that_cannot_be_compared_is_refused(artist):
    with pytest.raises(TypeError, match="ndarray"):
        artist.report(Results({"logits": np.zeros(3)}))
