from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image

from speechprobe.report import canvas
from speechprobe.report.maps import confusion_figure, map_figure

NAME = "a-laboratory/its-model-with-a-very-long-name encoder (standalone)"


@pytest.fixture(autouse=True)
def _house_style():
    with canvas.house_style():
        yield


def boxes(figure, texts):
    figure.draw_without_rendering()
    return [text.get_window_extent() for text in texts if text.get_text()]


def overlaps(found):
    return sum(a.overlaps(b) for a, b in combinations(found, 2))


@pytest.mark.parametrize(("count", "millimetres"), [(1, 88), (3, 180)])
def test_a_figure_is_lettered_and_as_wide_as_a_journals_columns(count, millimetres, tmp_path):
    figure, stacks = canvas.panels([NAME] * count, rows=2)
    for number, stack in enumerate(stacks):
        for axes in stack:
            axes.plot([0, 1], [number, number + 1], label=NAME)
            axes.set(xlabel="Layer", ylabel="Change in the unit's log-probability (nats)")
    canvas.share_y(upper for upper, _ in stacks)
    canvas.finish(figure)

    rows = list(zip(*stacks, strict=True))
    assert "".join(axes.get_title("left") for row in rows for axes in row) == "abcdef"[: 2 * count]
    [(low, high)] = {axes.get_ylim() for axes in rows[0]}
    assert low <= 0 < count <= high
    assert len({axes.get_ylim() for axes in rows[1]}) == count
    assert [bool(axes.get_xlabel()) for axes in stacks[0]] == [False, True]
    assert [bool(axes.get_ylabel()) for axes in rows[0]] == [True] + [False] * (count - 1)
    names = [text for axes in figure.axes for text in (axes.title, axes.yaxis.label)]
    found = boxes(figure, [*names, *figure.legends[0].texts])
    assert not overlaps(found)
    assert all(figure.bbox.contains(*corner) for box in found for corner in box.corners())

    with Image.open(canvas.save(figure, tmp_path, "figure", "").files[0]) as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert image.width / 300 * 25.4 == pytest.approx(millimetres, abs=0.1)


def test_a_figure_that_the_user_saves_has_no_type_3_font(tmp_path):
    figure = canvas.finish(canvas.panels(["Title"])[0])
    with matplotlib.rc_context({"pdf.fonttype": 3}):
        figure.savefig(path := tmp_path / "figure.pdf")
    assert b"/CIDFontType2" in path.read_bytes()
    assert b"/Type3" not in path.read_bytes()


def of_models(table, count):
    about = {"revision": "r", "component": "encoder", "layer": 1, "label": "phone"}
    return pd.concat([table.assign(model=f"m{n}", **about) for n in range(count)])


@pytest.mark.parametrize(("stem", "models"), [("W", 1), ("WWWWW", 2)])
def test_names_on_a_map_stay_apart_though_their_classes_coincide(stem, models):
    places = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 2)), columns=["x", "y"])
    names = [f"{stem}{number}" for number in range(45)]
    figure = map_figure(of_models(places.assign(**{"class": names * 20}), models))
    for axes in figure.axes:
        assert sorted(text.get_text() for text in axes.texts) == sorted(names)
        assert not overlaps(boxes(figure, axes.texts))


@pytest.mark.parametrize("classes", [20, 45])
def test_every_class_of_a_confusion_matrix_is_legible(classes):
    names = [f"P{number}" for number in range(classes)]
    table = pd.DataFrame({"actual": names, "predicted": names, "count": 1})
    figure = confusion_figure(of_models(table, 1))
    assert min(text.get_size() for text in figure.findobj(Text)) >= canvas.SMALLEST_TYPE
    assert not overlaps(boxes(figure, figure.axes[0].get_yticklabels()))
