import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from corpora.alignment import Timed
from corpora.errors import UnusableError
from speechprobe.models.answers.occlusion import audio_site, frame_site, token_site, with_noise
from speechprobe.models.answers.protocol import Query, Scene
from speechprobe.models.frames import Window, word_frames
from speechprobe.models.protocol import Passage, Target


def overlap(one, other):
    return len(range(max(one.start, other.start), min(one.stop, other.stop)))


def test_noise_has_the_words_level_and_spectrum_but_not_its_course():
    rng = np.random.default_rng(0)
    samples = signal.lfilter([1], [1, -0.9], rng.normal(size=16_000)).astype(np.float32)
    samples[6_000:8_000] *= 0.01  # a stop's closure
    noisy = with_noise(samples, range(4_000, 8_000), rng)
    word, noise = samples[4_000:8_000], noisy[4_000:8_000]
    assert (np.delete(noisy - samples, range(4_000, 8_000)) == 0).all()
    assert noise.std() == pytest.approx(word.std(), rel=0.05)
    bands = [signal.welch(one, nperseg=32, detrend=False)[1] for one in (word, noise)]
    assert np.abs(10 * np.log10(bands[0] / bands[1])).max() < 3
    assert noise[2_000:].std() > 0.7 * noise[:2_000].std()
    assert abs(np.corrcoef(word, noise)[0, 1]) < 0.2
    assert not with_noise(np.zeros(99, np.float32), range(1, 9), rng).any()


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 300]), st.integers(20, 500)), min_size=1), st.data()
)
def test_a_baseline_is_other_speech_of_the_same_length(lengths, data):
    ends = np.cumsum(lengths[:12]).reshape(-1, 2) / 1000
    words = [Timed(2 * n, 2 * n + 1, *times) for n, times in enumerate(ends)]
    targets = [Target("", w.char_start, w.char_end, w.start, w.end) for w in words]
    unit, edited = (data.draw(st.sampled_from(targets)) for _ in range(2))
    samples = np.zeros(round(16_000 * ends.max()), np.float32)
    window, query = (
        Window(Passage("", (), samples, tuple(words)), 0, []),
        Query("", unit, edited, 1),
    )
    try:
        site = audio_site(window, query)
    except UnusableError:
        others = [t.end - t.start for t in targets if t not in (unit, edited)]
        assert max(others, default=0) < edited.end - edited.start + 0.12
        return
    spans = {t: range(round(16_000 * t.start), round(16_000 * t.end)) for t in targets}
    assert site.word == spans[edited]
    assert len(site.baseline) == len(site.word)
    assert not overlap(site.baseline, spans[unit])
    assert not overlap(site.baseline, site.word)
    spoken = sum(overlap(site.baseline, span) for span in spans.values())
    assert spoken >= 0.95 * len(site.word)
    frames = frame_site(window, query, 320, 1_500)
    assert len(frames.baseline) == len(frames.word)
    assert not any(overlap(frames.baseline, word_frames(t, 320, 1_500)) for t in (unit, edited))


def test_in_text_the_baseline_comes_before_the_unit():
    earlier, unit = Target("", 0, 1), Target("", 2, 3)
    scene = Scene([], [0] * 12, {(0, 1): range(4, 6), (2, 3): range(9, 12)}, prompt=1)
    sites = {token_site(scene, Query("", unit, earlier, seed)) for seed in range(30)}
    assert {site.word for site in sites} == {range(4, 6)}
    assert {site.baseline.start for site in sites} == {1, 2, 6}
    assert token_site(scene, Query("", unit, unit, 0)).word == range(8, 11)
    with pytest.raises(UnusableError, match="before the unit"):
        token_site(scene, Query("", earlier, unit, 0))
