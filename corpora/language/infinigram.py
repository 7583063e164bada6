"""Counts from infini-gram's web service. Nothing calls it unless the user asks."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import httpx
import pandas as pd

from corpora.errors import InputError, first_line
from corpora.io.files import digest, write_text
from corpora.language.counts import COUNT_COLUMNS

NAME = "infini-gram"
URL = "https://api.infini-gram.io/"
DOLMA_INDEX = "v4_dolma-v1_7_llama"


@dataclass(frozen=True)
class InfiniGram:
    """Each answer is cached on disk as it arrives, so an interrupted run resumes."""

    cache: Path
    index: str = DOLMA_INDEX
    url: str = URL
    pause: float = 0.5
    attempts: int = 6

    def counts(self, phrases: Iterable[str]) -> pd.DataFrame:
        with httpx.Client(timeout=30) as client:
            rows = [
                (phrase, self._count(client, phrase), self._count(client, phrase.split()[0]))
                for phrase in phrases
            ]
        return pd.DataFrame(rows, columns=COUNT_COLUMNS)

    def _count(self, client: httpx.Client, words: str) -> int:
        query = words.lower()  # AND and OR in capitals are operators
        path = self.cache / f"{digest(self.url, self.index, query)}.json"
        if not path.exists():
            write_text(path, json.dumps({"query": query, "count": self._ask(client, query)}))
        return int(json.loads(path.read_text("utf-8"))["count"])

    def _ask(self, client: httpx.Client, query: str) -> int:
        request = {"index": self.index, "query_type": "count", "query": query}
        for attempt in range(self.attempts):
            time.sleep(self.pause * 2**attempt)
            try:
                return _count_in(client.post(self.url, json=request))
            except (httpx.HTTPError, ValueError) as error:
                problem = first_line(error)
        raise InputError(
            f"infini-gram gave no count for '{query}' in {self.attempts} tries ({problem}). Check "
            "the index and the network, then run the command again; earlier answers are kept."
        )


def _count_in(response: httpx.Response) -> int:
    if response.status_code in (httpx.codes.FORBIDDEN, httpx.codes.TOO_MANY_REQUESTS):
        raise ValueError("it asks us to slow down")
    reply = response.json()
    if isinstance(reply, dict) and "error" in reply:
        raise ValueError(reply["error"])
    response.raise_for_status()
    if not isinstance(reply, dict) or type(reply.get("count")) is not int or reply.get("approx"):
        raise ValueError("its reply has no exact count")
    return int(reply["count"])
