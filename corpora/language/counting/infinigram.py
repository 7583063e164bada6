"""Counts from infini-gram's web service. Nothing calls it unless the user asks."""

import json
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import pandas as pd

from corpora.errors import InputError, first_line
from corpora.io.files import digest, write_text
from corpora.io.patience import PassingError, patiently
from corpora.language.counting.counts import COUNT_COLUMNS
from corpora.language.phrases import Phrase

NAME = "infini-gram"
URL = "https://api.infini-gram.io/"
DOLMA_INDEX = "v4_dolma-v1_7_llama"

_TIMEOUT = 30
_TRIES_OF_A_REFUSED_QUERY = 4
_SLOW_DOWN = (httpx.codes.FORBIDDEN, httpx.codes.TOO_MANY_REQUESTS)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class InfiniGram:
    """Each answer is cached on disk as it arrives, so an interrupted run resumes.

    The service matches tokens, not words: a count includes longer words that begin with the
    query's tokens. The empty query counts all tokens.
    """

    cache: Path
    index: str = DOLMA_INDEX
    url: str = URL
    pause: float = 0.5

    def check(self) -> None:
        """Refuse an unknown index now. No answer stops nothing, since counts are needed last."""
        try:
            with httpx.Client(timeout=_TIMEOUT) as client:
                self._count("the", partial(self._ask_once, client))
        except (PassingError, ValueError, httpx.HTTPError) as error:
            log.warning("Could not check infini-gram's index yet (%s).", first_line(error))

    def counts(self, phrases: Iterable[str]) -> pd.DataFrame:
        with httpx.Client(timeout=_TIMEOUT) as client:
            count = partial(self._count, ask=partial(self._ask, client))
            rows = [
                (str(phrase), count(" ".join(phrase.words)), count(" ".join(phrase.before)))
                for phrase in map(Phrase.parse, phrases)
            ]
        return pd.DataFrame(rows, columns=COUNT_COLUMNS)

    def _count(self, words: str, ask: Callable[[str], int]) -> int:
        query = words.lower()  # AND and OR in capitals are operators
        path = self.cache / f"{digest(self.url, self.index, query)}.json"
        if not path.exists():
            write_text(path, json.dumps({"query": query, "count": ask(query)}))
        return int(json.loads(path.read_text("utf-8"))["count"])

    def _ask(self, client: httpx.Client, query: str) -> int:
        for _ in range(_TRIES_OF_A_REFUSED_QUERY):
            try:
                return patiently(NAME, partial(self._ask_once, client, query))
            except (ValueError, httpx.HTTPError) as error:
                problem = first_line(error)
        raise InputError(
            f"infini-gram gave no count for '{query}' ({problem}). Run the command again later, "
            "or choose other --counts; earlier answers are kept."
        )

    def _ask_once(self, client: httpx.Client, query: str) -> int:
        time.sleep(self.pause)
        request = {"index": self.index, "query_type": "count", "query": query}
        response = client.post(self.url, json=request)
        if "invalid index" in response.text.lower():
            raise InputError(
                f"infini-gram has no index '{self.index}'. Give one that its documentation "
                f"lists, as in --counts {NAME}:{DOLMA_INDEX}."
            )
        return _count_in(response)


def _count_in(response: httpx.Response) -> int:
    if response.status_code in _SLOW_DOWN:
        raise PassingError("it asks us to slow down")
    if response.is_server_error:
        raise PassingError(f"status {response.status_code}")
    reply = response.json()
    if isinstance(reply, dict) and "error" in reply:
        raise ValueError(reply["error"])
    response.raise_for_status()
    if not isinstance(reply, dict) or type(reply.get("count")) is not int or reply.get("approx"):
        raise ValueError("its reply has no exact count")
    return int(reply["count"])
