import json

import pytest

from corpora.errors import InputError
from corpora.language.counting import infinigram
from corpora.language.counting.infinigram import InfiniGram
from tests.support.clock import Clock
from tests.support.serving import serving

REFUSALS = [
    (200, {"error": "overloaded"}),
    (400, {"error": "bad request"}),
    (404, b"<html>"),
    (200, {"count": 3, "approx": True}),
    (200, {"latency": 1}),
]
OUTAGES = [(403, b"Forbidden"), (429, b""), (500, {"error": "timed out"}), (502, b"<html>")]
BAD_INDEX = (400, {"error": "[Flask] Invalid index: dolma"})


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    return Clock(monkeypatch)


def service(asked, fail=lambda query: None):
    def answer(_request, body):
        asked.append(json.loads(body))
        query = asked[-1]["query"]
        return *(fail(query) or (200, {"count": 100 - len(query), "approx": False})), {}

    return serving(answer)


def counts(cache, url):
    return InfiniGram(cache, url=url).counts(["go up"]).to_numpy().tolist()


@pytest.mark.parametrize("failure", REFUSALS + OUTAGES)
def test_a_failure_is_retried_and_is_never_a_count(tmp_path, failure):
    asked = []
    with service(asked, lambda _: failure if len(asked) < 3 else None) as url:
        assert counts(tmp_path / "first", url) == [["go up", 95, 98]]
    with service(asked, lambda _: failure) as url, pytest.raises(InputError, match="gave no"):
        counts(tmp_path / "second", url)


@pytest.mark.parametrize("failure", OUTAGES)
def test_ten_minutes_of_throttling_or_outage_are_waited_out(tmp_path, clock, failure):
    asked = []
    with service(asked, lambda _: failure if clock.now < 600 else None) as url:
        assert counts(tmp_path, url) == [["go up", 95, 98]]
    assert len(asked) < 20


def test_an_unknown_index_is_refused_at_the_first_answer(tmp_path):
    asked = []
    with service(asked, lambda _: BAD_INDEX) as url:
        client = InfiniGram(tmp_path, "dolma", url)
        with pytest.raises(InputError, match="no index 'dolma'"):
            client.check()
        with pytest.raises(InputError, match="no index 'dolma'"):
            client.counts(["go up"])
    assert len(asked) == 2


def test_the_check_does_not_wait_and_is_not_repeated_once_passed(tmp_path, clock, monkeypatch):
    asked, warned = [], []
    monkeypatch.setattr(infinigram.log, "warning", lambda text, *parts: warned.append(text % parts))
    with service(asked, lambda _: OUTAGES[-1] if len(asked) == 1 else None) as url:
        for _ in range(3):
            InfiniGram(tmp_path, url=url, pause=0).check()
    assert (len(asked), clock.now) == (2, 0)
    assert warned == ["Could not check infini-gram's index yet (status 502)."]


def test_it_resumes_from_its_cache_paces_itself_and_sends_no_operators(tmp_path, clock):
    asked, broken = [], {"or up"}
    with service(asked, lambda query: REFUSALS[0] if query in broken else None) as url:
        client = InfiniGram(tmp_path, "an-index", url)
        with pytest.raises(InputError, match="overloaded"):
            client.counts(["go up", "OR up"])
        broken.clear()
        client.counts(["go up", "OR up"])
    assert [request["query"] for request in asked] == ["go up", "go", *["or up"] * 5, "or"]
    assert asked[0] == {"index": "an-index", "query_type": "count", "query": "go up"}
    assert clock.now == 0.5 * len(asked)


def test_the_second_count_is_of_the_words_before_the_bracket(tmp_path):
    asked, phrases = [], ["bread and butter", "as [well] as"]
    with service(asked) as url:
        table = InfiniGram(tmp_path, url=url).counts(phrases)
    assert [one["query"] for one in asked] == ["bread and butter", "bread and", "as well as", "as"]
    assert table["phrase"].tolist() == phrases
