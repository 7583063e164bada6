import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

from corpora.errors import InputError
from corpora.responses.haemodynamics import haemodynamic_response
from corpora.responses.opening import open_responses
from corpora.responses.published.realignment import LANDMARKS

MEANS, BY_READER = "processed_wordinfo.tsv", "processed_RTs.tsv"
LENGTH = 1_100


def times(dataset, measure):
    """(story, zone): the mean response, or NaN."""
    [block] = dataset.measures[measure]
    means = np.full(len(dataset.row_texts), np.nan)
    means[block.rows] = block.means[:, 0]
    return means.reshape(len(dataset.stimuli), -1)


def write_stories(folder, name, values, column="meanItemRT"):
    """Stand-ins for the first stories, which open as the real ones do."""
    rows = [
        (word, zone, item)
        for item, opening in enumerate(list(LANDMARKS)[: len(values)], 1)
        for zone, word in enumerate([*opening.split(), *["word"] * (LENGTH - 3)], 1)
    ]
    table = pd.DataFrame(rows, columns=["word", "zone", "item"])
    table.to_csv(folder / "all_stories.tok", sep="\t", index=False)
    table[column] = values.ravel()
    table.dropna().sort_values("word").to_csv(folder / name, sep="\t", index=False)


@pytest.fixture
def shifted():
    """(story, zone) times with the published file's pattern of slow zones."""
    values = np.random.default_rng(0).integers(300, 400, (10, LENGTH)).astype(float)
    for story, zones in zip(values, LANDMARKS.values(), strict=True):
        story[np.array(zones) - 1] += 100
    return values


def moved_on(values):
    return np.column_stack([np.full(len(values), np.nan), values[:, :-1]])


@pytest.mark.parametrize("stories", [1, 10])
@pytest.mark.parametrize(
    ("name", "column", "opened", "measure"),
    [
        (MEANS, "meanItemRT", ".", "mean_rt"),
        (BY_READER, "RT", ".", "rt"),
        ("mine.tsv", "RT", "mine.tsv", "response"),
    ],
)
def test_shifted_times_are_corrected_in_any_file(
    tmp_path, shifted, stories, name, column, opened, measure
):
    write_stories(tmp_path, name, shifted[:stories], column)
    dataset = open_responses(tmp_path / opened)
    np.testing.assert_array_equal(times(dataset, measure), moved_on(shifted[:stories]))
    assert "one word off" in dataset.notes[-1]
    assert (dataset.ledger.entered, dataset.ledger.reasons.total()) == (stories * LENGTH, stories)


def test_right_times_and_other_readers_times_are_left_alone(tmp_path, shifted):
    for values in (moved_on(shifted), np.random.default_rng(1).permuted(shifted, axis=1)):
        write_stories(tmp_path, MEANS, values)
        dataset = open_responses(tmp_path)
        np.testing.assert_array_equal(times(dataset, "mean_rt"), values)
        assert not dataset.notes


def test_a_copy_that_is_shifted_only_in_part_is_refused(tmp_path, shifted):
    shifted[2, 230:] = shifted[2, 229:-1]
    write_stories(tmp_path, MEANS, shifted)
    with pytest.raises(InputError, match="not throughout story 3"):
        open_responses(tmp_path)


def test_times_by_reader_are_preferred_to_the_means(tmp_path, shifted):
    write_stories(tmp_path, MEANS, shifted + 50)
    write_stories(tmp_path, BY_READER, moved_on(shifted), "RT")
    dataset = open_responses(tmp_path)
    for measure in ("rt", "mean_rt"):
        np.testing.assert_array_equal(times(dataset, measure), moved_on(shifted))


@pytest.mark.parametrize("copy", ["published", "rounded", "corrected"])
def test_every_copy_of_the_real_means_gives_each_word_its_time(shared, tmp_path, copy):
    source = shared / "reading/naturalstories/naturalstories_RTS"
    table = pd.read_csv(source / MEANS, sep="\t", quoting=3, keep_default_na=False)
    table = table.sort_values(["item", "zone"])
    right = table.groupby("item")["meanItemRT"].shift()
    shutil.copyfile(source / "all_stories.tok", tmp_path / "all_stories.tok")
    if copy == "published":
        shutil.copyfile(source / MEANS, tmp_path / MEANS)
    else:
        table["meanItemRT"] = right if copy == "corrected" else table["meanItemRT"].round()
        table.to_csv(tmp_path / MEANS, sep="\t", quoting=3, index=False)
    dataset = open_responses(tmp_path)
    [block] = dataset.measures["mean_rt"]
    np.testing.assert_array_equal(block.rows, np.flatnonzero(right.notna()))
    np.testing.assert_allclose(block.means[:, 0], right.dropna(), atol=0.5)
    assert bool(dataset.notes) == (copy != "corrected")

    # A reader who has not yet seen the next word cannot be slowed by its length.
    lengths = table["word"].str.len()
    assert abs(np.corrcoef(block.means[:, 0], np.roll(lengths, -1)[block.rows])[0, 1]) < 0.05


def write_one_story(folder):
    (folder / "all_stories.tok").write_text('word\tzone\titem\n"If\t1\t1\nnull\t2\t1\nwere\t3\t1\n')
    (folder / "word_onsets.tsv").write_text(
        "item\tzone\tword\tonset\n1\t1\tIf\t0.6\n1\t2\tnull\t1\n1\t3\twere\tNA\n"
    )


def test_readers_are_pooled_and_a_wrong_word_is_refused(tmp_path):
    write_one_story(tmp_path)
    header = "WorkerId\titem\tzone\tRT\tword\n"
    rows = 'a\t1\t2\t300\tnull\nb\t1\t2\t500\tnull\na\t1\t1\t250\t"If\nb\t1\t3\tNA\twere\n'
    (tmp_path / BY_READER).write_text(header + rows)
    dataset = open_responses(tmp_path)
    np.testing.assert_array_equal(times(dataset, "rt"), [[250, 400, np.nan]])
    assert (dataset.measures["rt"][0].scatter[1, 0], dataset.ledger.reasons.total()) == (20_000, 1)
    (tmp_path / BY_READER).write_text(header + "a\t1\t2\t300\twere\n")
    with pytest.raises(InputError, match="word 2: the responses have 'were' where the text has"):
        open_responses(tmp_path)


def write_scans(folder, *rows):
    write_one_story(folder)
    header = "UID,Session,Run,Network,Story,ROI,T_1,T_2,T_3,T_4"
    (folder / "scans.csv").write_text("\n".join([header, *rows]))
    return folder / "scans.csv"


def test_scans_are_first_listenings_z_scored(tmp_path):
    path = write_scans(
        tmp_path,
        "7,7_FED_20160101a,1,Lang,Stories_1_boar_T,IFG,9,0,9,",
        "7,7_KAN_20150101a,10,Lang,StoriesAud_1_boar_T,IFG,0,9,0,",
        "7,7_KAN_20150101a,2,Lang,Stories_ToM_1_boar_T,IFG,100,200,300,",
        "8,8_FED_20160101a,1,Lang,Boar,IFG,1,1,4,NA",
        "8,8_FED_20160101a,2,Lang,ISCmega_tree,IFG,1,2,3,4",
    )
    expected = (zscore([100, 200, 300], ddof=1) + zscore([1, 1, 4], ddof=1)) / 2
    for opened in (path, tmp_path):
        dataset = open_responses(opened)
        np.testing.assert_allclose(times(dataset, "lang"), [expected])
        assert (dataset.ledger.kept, sorted(dataset.ledger.reasons.values())) == (6, [4, 6])
    assert "T_1 is taken at -16 s" in dataset.notes[0]
    assert not dataset.mixing.toarray().any()
    np.testing.assert_allclose(
        open_responses(path, first_scan=2).mixing.toarray()[2],
        [*haemodynamic_response(np.array([5.4, 5.0])), 0],
    )


def test_scans_of_no_known_story_are_refused(tmp_path):
    with pytest.raises(InputError, match="labels include ISCmega_tree"):
        open_responses(write_scans(tmp_path, "8,a,2,Lang,ISCmega_tree,IFG,1,2,3,4"))


def test_the_real_tables_labels(shared, tmp_path):
    for name in (
        "cases/files/natural-stories-fmri/timeseries.csv",
        "reading/naturalstories/derived_word_onsets.tsv",
        "reading/naturalstories/naturalstories_RTS/all_stories.tok",
    ):
        shutil.copyfile(shared / name, tmp_path / name.split("/")[-1])
    dataset = open_responses(tmp_path / "timeseries.csv")
    assert [stimulus.id for stimulus in dataset.stimuli] == ["1", "2", "4", "5"]
    assert dataset.measures["lang_sn"][0].weights.tolist() == [2] * 4 * 169
    assert np.flatnonzero(dataset.mixing.sum(axis=1))[0] == 9  # T_9 is at 0 s
