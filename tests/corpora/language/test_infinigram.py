import json
import time

import pytest

from corpora.errors import InputError
from corpora.language.infinigram import InfiniGram
from tests.support.serving import serving

FAILURES = [
    (200, {"error": "overloaded"}),
    (400, {"error": "bad request"}),
    (500, {"error": "internal"}),
    (403, b"Forbidden"),
    (502, b"<html>"),
    (200, {"count": 3, "approx": True}),
    (200, {"latency": 1}),
]


def service(asked, fail=lambda query: None):
    def answer(_request, body):
        asked.append(json.loads(body))
        query = asked[-1]["query"]
        return *(fail(query) or (200, {"count": 100 - len(query), "approx": False})), {}

    return serving(answer)


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_is_retried_and_is_never_a_count(tmp_path, failure):
    asked = []
    with service(asked, lambda _: failure if len(asked) < 3 else None) as url:
        assert InfiniGram(tmp_path, url=url, pause=0).counts(["go up"]).to_numpy().tolist() == [
            ["go up", 95, 98]
        ]
    with (
        service(asked, lambda _: failure) as url,
        pytest.raises(InputError, match="no count for 'do up' in 2 tries"),
    ):
        InfiniGram(tmp_path, url=url, pause=0, attempts=2).counts(["do up"])


def test_it_resumes_from_its_cache_paces_itself_and_sends_no_operators(tmp_path):
    asked, broken = [], {"or up"}
    with service(asked, lambda query: FAILURES[0] if query in broken else None) as url:
        client = InfiniGram(tmp_path, "an-index", url, pause=0.05, attempts=1)
        start = time.monotonic()
        with pytest.raises(InputError, match="overloaded"):
            client.counts(["go up", "OR up"])
        assert time.monotonic() - start >= 3 * 0.05
        broken.clear()
        client.counts(["go up", "OR up"])
    assert [request["query"] for request in asked] == ["go up", "go", "or up", "or up", "or"]
    assert asked[0] == {"index": "an-index", "query_type": "count", "query": "go up"}
