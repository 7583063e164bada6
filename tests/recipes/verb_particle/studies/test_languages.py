from itertools import product

import pytest

import speechprobe
from corpora.errors import InputError

pytestmark = pytest.mark.slow

VERBS = [
    *("wartet", "hofft", "achtet", "zeigt", "schaut", "springt"),
    *("klettert", "steigt", "blickt", "tritt", "setzt", "kommt"),
]
THINGS = ["den Wagen", "das Dach", "die Brücke", "den Berg", "das Pferd", "die Straße"]
PEOPLE = ["Der Mann", "Die Frau", "Das Kind", "Der Lehrer", "Die Ärztin"]


@pytest.fixture
def german(tmp_path):
    lines = [
        f"{person} {verb} {way} {thing}."
        for number, verb in enumerate(VERBS)
        for way, most in (("auf", 3 + number), ("nicht über", 2 + number * 5 % 7))
        for person, thing in [*product(PEOPLE, THINGS)][:most]
    ]
    lines += [f"{person} legt das Buch auf {thing}." for person, thing in product(PEOPLE, THINGS)]
    (tmp_path / "texte.txt").write_text("\n\n".join(lines), "utf-8")
    return tmp_path / "texte.txt"


def test_a_german_study_takes_no_english_default(german, small_lm, tmp_path):
    study = {"corpus": german, "model": small_lm, "out": "run", "min_per_phrase": 2}
    with pytest.raises(InputError, match="reads as German"):
        speechprobe.run(**study)
    study |= {"language": "German", "experiment": "standalone", "control": "none"}
    with pytest.raises(InputError, match="--pattern"):
        speechprobe.run(**study)
    with pytest.raises(InputError, match="packaged"):
        speechprobe.run(**study, target="auf", counts="packaged")

    speechprobe.run(**study, target="auf")
    assert "wartet auf" in (tmp_path / "run/items.csv").read_text("utf-8")
    assert (tmp_path / "run/effects.csv").exists()
    report = (tmp_path / "run/report.html").read_text("utf-8")
    assert all(name in report for name in ("in German", "de_core_news_sm", "own corpus"))
