"""The search alone, on scores with a planted answer."""

import string
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchaudio.functional import forced_align

from corpora.alignment import PAUSES, PHONES, WORDS
from corpora.errors import UnusableError
from corpora.language.sounds.pronunciations import pronounce
from speechprobe.align import pieces
from speechprobe.align.english.method import ByPhones
from speechprobe.align.paths import Graph
from speechprobe.align.scores import FIRST_SOUND, SILENCE, SOUND_COUNT, STEP_SECONDS, Scores
from speechprobe.align.search import search, to_alignment

VOCABULARY = {name: token for token, name in enumerate(["<pad>", *f"|'{string.ascii_uppercase}"])}
METHOD = ByPhones(VOCABULARY)
LEXICON = ["cat", "went", "up", "hill", "moon", "she", "took", "blue", "fish", "garden", "over"]


def certain(choices, size):
    return np.where(np.arange(size) == np.array(choices)[:, None], 0, -20).astype(np.float32)


def say(speech):
    """Scores for words at 120 ms a phone, and each word's times. A "." is a pause of a second."""
    tokens, sounds, times = [], [], []
    for word in speech.split():
        if word == ".":
            tokens, sounds = tokens + [0] * 50, sounds + [SILENCE] * 100
            continue
        phones = pronounce(word)[0][0]
        times.append(np.array([0, 12 * len(phones)]) + len(sounds))
        sounds += [FIRST_SOUND[phone] + step // 4 for phone in phones for step in range(12)]
        frames = np.zeros(6 * len(phones), int)
        places = np.linspace(2, len(frames) - 1, len(word) + 1).astype(int)
        frames[places] = [VOCABULARY[letter] for letter in f"{word.upper()}|"]
        tokens += frames.tolist()
    letters, seconds = certain(tokens, len(VOCABULARY)), len(sounds) * STEP_SECONDS
    scores = Scores(letters, certain(sounds, SOUND_COUNT).astype(np.float16), seconds)
    return scores, np.array(times) * STEP_SECONDS


def edges(text, scores):
    words = search(scores, METHOD.read_words(text), METHOD)
    return np.array([w.bounds or [np.nan] * 2 for w in words])


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_torchaudios(seed):
    torch.manual_seed(seed)
    scores, targets = torch.randn(40, 6).log_softmax(1), [1, 2, 5, 3, 1, 4]
    graph = Graph()
    start = graph.junction()
    ends = [start, graph.state(0, start)]
    for token in targets:
        state = graph.state(token, *ends)
        ends = [state, graph.state(0, state)]
    end = graph.junction()
    for state in ends:
        graph.link(state, end)
    found = np.array(graph.columns)[graph.best_path(scores.numpy(), start, end)]
    assert found.tolist() == forced_align(scores[None], torch.tensor([targets]))[0][0].tolist()


@pytest.mark.parametrize(
    ("text", "speech", "runs"),
    [
        ("about $2 million or so", "about two million dollars or so", [0, 1, 2, 4, 5]),
        ("about $2m more", "about two million dollars more", [0, (1, 3), 4]),
        ("Dr. Who ran 5 km", "doctor who ran five kilometers", range(5)),
        ("fruit, e.g. plums", "fruit for example plums", range(4)),
        ("in 1905 or 105", "in nineteen oh five or a hundred and five", [0, (1, 3), 4, (5, 8)]),
    ],
)
def test_amounts_and_abbreviations_are_matched_across_words(text, speech, runs):
    scores, true = say(speech)
    expected = [(true[np.min(run), 0], true[np.max(run), 1]) for run in runs]
    np.testing.assert_allclose(edges(text, scores), expected, atol=0.006)


@settings(max_examples=25)
@given(st.lists(st.sampled_from([*LEXICON, "."]), min_size=1, max_size=60), st.integers(20, 400))
def test_pieces_of_any_size_give_the_planted_times(speech, size):
    scores, true = say(" ".join(["she", *speech]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_FRAMES", size)
        np.testing.assert_allclose(edges(" ".join(["she", *speech]), scores), true, atol=0.006)


def test_scores_that_overflowed_cost_their_clip():
    scores, _ = say("she went up")
    scores.letters[7] = np.nan
    with pytest.raises(UnusableError, match="not numbers"):
        edges("she went up", scores)


def test_long_stretches_that_are_unwritten_or_unspoken_move_nothing():
    rng = np.random.default_rng(0)
    first, second = (" ".join(rng.choice(LEXICON, 150)) for _ in range(2))
    scores, true = say(f"{first} . {'zero ' * 200} . {second}")
    found = edges(f"{first} {second} {'yellow ' * 100}", scores)
    np.testing.assert_allclose(found[:300], np.vstack([true[:150], true[-150:]]), atol=0.006)
    assert np.isnan(found[300:]).all()


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*LEXICON, "7", "xq", "eee"]), min_size=1, max_size=8), st.data())
def test_any_scores_give_times_in_order_or_a_refusal(written, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    heard, _ = say(
        " ".join(rng.choice([*LEXICON, "."], 2).tolist() + [w for w in written if w in LEXICON])
    )
    noisy = [part + rng.normal(0, 7, part.shape) for part in (heard.letters, heard.sounds)]
    letters, sounds = (torch.tensor(part).log_softmax(1).numpy() for part in noisy)
    scores = Scores(letters, sounds.astype(np.float16), heard.seconds)
    words = search(scores, METHOD.read_words(" ".join(written)), METHOD)
    placed = np.concatenate([[0], *(w.edges for w in words if w.edges is not None)])
    assert (np.diff([*placed, scores.seconds + 1e-9]) >= 0).all()
    try:
        alignment = to_alignment(words, scores, METHOD)
    except UnusableError:
        return
    assert len(alignment.words) + len(alignment.untimed) == len(written)
    for tier in (WORDS, PHONES, PAUSES):
        assert all(a.start < a.end <= b.start for a, b in pairwise(alignment.tiers[tier]))
