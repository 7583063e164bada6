import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from corpora.errors import InputError
from corpora.responses.haemodynamics import haemodynamic_response
from corpora.responses.opening import open_responses
from corpora.responses.published.dundee import reading_measures


def responses(dataset, measure):
    """Each unit's word and mean response."""
    words = [s.text[a:b] for s in dataset.stimuli for a, b in s.spans]
    [block] = dataset.measures[measure]
    return [(words[row], mean) for row, mean in zip(block.rows, block.means[:, 0], strict=True)]


def test_provo_survives_its_mojibake_and_merged_words(shared):
    dataset = open_responses(shared / "reading/provo")
    table = pd.read_csv(
        shared / "reading/provo/derived_word_measures.tsv.gz", sep="\t", quoting=3
    ).query("total > 0")
    found = responses(dataset, "total")
    assert "doesn't" in dataset.stimuli[26].text
    for word, text, number in (("writing.", 55, 60), ("betting", 36, 25), ("moneylender", 55, 36)):
        assert (
            word,
            pytest.approx(
                table.query(f"text_id == {text} and word_number == {number}")["total"].mean()
            ),
        ) in found
    assert dataset.ledger.entered == 4 * 230_412
    assert all(block.means.min() > 0 for [block] in dataset.measures.values())


def test_the_haemodynamic_response_has_the_stated_shape():
    time = np.arange(0, 30, 0.01)
    undershoot = 0.35 * (time / 10.8) ** 11.97 * np.exp(-(time - 10.8) / 0.902)
    peak = haemodynamic_response(time) + undershoot
    assert time[peak.argmax()] == pytest.approx(5.4, abs=0.02)
    assert np.ptp(time[peak > 0.5]) == pytest.approx(5.2, abs=0.1)


def test_provo_as_published(tmp_path):
    header = (
        "Participant_ID,Text_ID,Word_Number,Word,IA_ID,IA_LABEL,IA_SKIP,"
        "IA_FIRST_RUN_DWELL_TIME,IA_REGRESSION_PATH_DURATION,IA_DWELL_TIME\n"
    )
    rows = (
        "a,1,NA,NA,1,It ,0,200,200,200\na,1,2,doesnÕt,2,doesnÕt"
        " ,1,150,400,150\na,1,4,stop,3,stop.,1,NA,NA,0\n"
    )
    (tmp_path / "Provo_Corpus-Eyetracking_Data.csv").write_text(header + rows, "latin-1")
    dataset = open_responses(tmp_path)
    assert responses(dataset, "first_pass") == [("It", 200)]
    assert responses(dataset, "total") == [("It", 200), ("doesn't", 150)]


def test_dundee(tmp_path):
    words = ["Café", "owners", "are", "glad."]
    (tmp_path / "tx01wrdp.dat").write_text(
        "".join(f"{w} {'0 ' * 11}{n} 0\n" for n, w in enumerate(words, 1)), "cp437"
    )
    fixations = [
        ("Café", 1, 100),
        ("Café", 1, 50),
        ("are", 3, 200),
        ("owners", 2, 90),
        ("*Blink", -99, 70),
        ("are", 3, 60),
        ("glad.", 4, 0),
    ]
    lines = "".join(f"{word} 1 1 1 1 1 {n} {ms} 0\n" for word, n, ms in fixations)
    (tmp_path / "sa01ma1p.dat").write_text(
        "WORD TEXT LINE OLEN WLEN XPOS WNUM FDUR OBLP\n" + lines, "cp437"
    )
    dataset = open_responses(tmp_path)
    assert responses(dataset, "first_pass") == [("Café", 150), ("are", 200)]
    assert responses(dataset, "go_past") == [("Café", 150), ("are", 350)]
    assert responses(dataset, "total") == [("Café", 150), ("owners", 90), ("are", 260)]


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 500))))
def test_reading_measures_share_out_the_same_time(fixations):
    measures = reading_measures(fixations)
    assert (
        measures["go_past"].total()
        == measures["total"].total()
        == sum(ms for word, ms in fixations if word)
    )
    assert all(
        time <= min(measures["go_past"][w], measures["total"][w])
        for w, time in measures["first_pass"].items()
    )


def write_pereira(folder, subject, images, sentences, passages):
    def cells(*values):
        array = np.empty(len(values), dtype=object)
        array[:] = values
        return array

    atlases = cells("visual", "languageLH", "languageRH")
    columns = cells(
        cells(np.array([1, 2]), np.array([6])),
        cells(np.array([3, 4]), np.array([4])),
        cells(np.array([5, 3]), np.array([5])),
    )
    (folder / subject).mkdir()
    data = {
        "examples_passagesentences": images,
        "keySentences": cells(*sentences),
        "labelsPassageForEachSentence": passages,
    }
    savemat(
        folder / subject / "data_243sentences.mat",
        {**data, "meta": {"atlases": atlases, "roiColumns": columns}},
    )


def test_pereira_keeps_language_voxels_and_last_words(tmp_path):
    images = np.arange(18.0).reshape(3, 6)
    for subject in ("P01", "M02"):
        write_pereira(
            tmp_path,
            subject,
            images,
            ["Bees hum.", "They make good honey.", "Rain falls."],
            [1, 1, 2],
        )
    dataset = open_responses(tmp_path)
    assert responses(dataset, "243sentences") == [("hum.", 2), ("honey.", 8), ("falls.", 14)]
    assert dataset.measures["243sentences"][0].means[0].tolist() == [2, 3, 4] * 2
    assert dataset.baseline.tolist() == [[0, 2], [1, 4], [0, 2]]


def test_a_tidy_table_leaves_out_skips_and_refuses_gaps(tmp_path):
    table = "Subject;Text;Position;Word;RT\n1;a;2;NA;200,5\n1;a;1;So;0\n2;a;1;So;300\n2;a;2;NA;\n"
    (tmp_path / "t.csv").write_text(table)
    dataset = open_responses(tmp_path / "t.csv")
    assert (responses(dataset, "response"), dataset.ledger.reasons.total()) == (
        [("So", 300), ("NA", 200.5)],
        2,
    )
    for row, message in (
        ("2;a;4;on;100", "no row for the word before 'on'"),
        ("3;a;1;No;100", "'No' here and 'So' above"),
    ):
        (tmp_path / "t.csv").write_text(table + row)
        with pytest.raises(InputError, match=message):
            open_responses(tmp_path / "t.csv")


def tidy(tmp_path, table, **chosen):
    table.to_csv(tmp_path / "t.csv", index=False)
    measures = open_responses(tmp_path / "t.csv", chosen=chosen).measures
    return {name: [block.means.tolist() for block in blocks] for name, blocks in measures.items()}


WORDS = pd.DataFrame(
    {"text": "a", "position": [1, 2, 3], "word": ["We", "gave", "up"], "response": [1, 2, 3]}
)


def test_only_a_region_of_the_brain_is_fitted_apart(tmp_path):
    assert tidy(tmp_path, WORDS.assign(region=["pre", "critical", "critical"])) == {
        "response": [[[1], [2], [3]]]
    }
    both = pd.concat([WORDS.assign(region="a"), WORDS.assign(region="b", response=[3, 4, 5])])
    assert tidy(tmp_path, both) == {"response": [[[1, 3], [2, 4], [3, 5]]]}
    # Here each reader comes from one region of the country.
    assert tidy(tmp_path, both.assign(subject=both["region"])) == {"response": [[[2], [3], [4]]]}
    with pytest.raises(InputError, match="--column region=region"):
        tidy(tmp_path, both[:4])


def test_an_unknown_column_of_parallel_sets_must_be_explained(tmp_path):
    both = pd.concat([WORDS.assign(kind="a"), WORDS.assign(kind="b", response=[3, 4, 5])])
    with pytest.raises(InputError, match="'kind' splits the rows into parallel sets"):
        tidy(tmp_path, both)
    assert tidy(tmp_path, both, subject="kind") == {"response": [[[2], [3], [4]]]}
    assert tidy(tmp_path, both, measure="kind") == {"a": [[[1], [2], [3]]], "b": [[[3], [4], [5]]]}
