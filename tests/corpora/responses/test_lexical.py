import numpy as np
import pandas as pd
import pytest
from wordfreq import zipf_frequency

from corpora.ledger import Ledger
from corpora.responses.dataset import sentence_dataset, word_dataset
from corpora.responses.lexical import with_lexical_baseline


def described(*texts, build=word_dataset):
    responses = pd.DataFrame({"text": "0", "index": [0], "measure": "m", "response": 1.0})
    plain = build("d", {str(n): text for n, text in enumerate(texts)}, responses, Ledger("", ""))
    dataset = with_lexical_baseline(plain)
    np.testing.assert_array_equal(dataset.baseline[:, :-12], plain.baseline)
    return dataset.baseline[:, -12:].reshape(-1, 3, 4), dataset.notes[-1]


def test_each_word_is_described_beside_the_two_before_it():
    predictors, _ = described(["“The", "dog,", "doesn’t", "bark.”"], ["It", "sleeps"])
    lengths, frequencies, marks, ends = predictors[:4, 0].T
    assert (lengths.tolist(), marks.tolist(), ends.tolist()) == (
        [3, 3, 6, 4],
        [0, 1, 0, 1],
        [0, 0, 0, 1],
    )
    zipfs = [zipf_frequency(word, "en") for word in ("the", "dog", "doesn't", "bark")]
    assert np.diff(frequencies) == pytest.approx(np.diff(zipfs), abs=0.02)
    np.testing.assert_array_equal(predictors[3], predictors[[3, 2, 1], 0])
    np.testing.assert_allclose(predictors[4, 1], predictors[4:, 0].mean(axis=0))


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("Der Hund lief gestern über die Straße", "list for 'de'"),
        ("Le chien est dans la rue", "list for 'fr'"),
        ("Mtoto alikwenda sokoni kununua matunda", "counted in its own texts"),
    ],
)
def test_frequencies_are_those_of_the_texts_language(text, source):
    assert source in described(text.split())[1]


def test_a_sentence_is_described_as_a_whole():
    predictors, _ = described(["Bees hum.", "They make good honey"], build=sentence_dataset)
    assert predictors[:, 0, [0, 3]].tolist() == [[7, 1], [17, 0]]
