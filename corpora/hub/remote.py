"""Asking the hub: byte ranges of a data set's files, and what to say when it refuses."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice
from urllib.parse import urlsplit

import httpx
from huggingface_hub import HfFileMetadata, constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from corpora.errors import InputError, first_line
from corpora.io.patience import Answer, PassingError, causes, passing_fault, patiently, status_of

HUB = "huggingface.co"
TIMEOUT = 60
_REQUEST_BYTES = 4_000_000  # a broken connection loses no more than this
_CONNECTIONS = 8


def ask(name: str, request: Callable[[], Answer]) -> Answer:
    """Make a request about the data set `name`, outlasting an outage and explaining a refusal."""
    if constants.HF_HUB_OFFLINE:
        raise InputError(
            f"This needs a part of the data set '{name}' that has not been downloaded, and "
            "HF_HUB_OFFLINE is set. Run the command once with the network."
        )
    try:
        return patiently(HUB, request)
    except Exception as error:
        if isinstance(error, InputError) or not status_of(error):
            raise
        raise _refusal(name, error) from error


def _refusal(name: str, error: Exception) -> InputError:
    if any(isinstance(cause, GatedRepoError) for cause in causes(error)):
        return InputError(
            f"The data set '{name}' is gated. Accept its terms at "
            f"https://{HUB}/datasets/{name}, then run `hf auth login`."
        )
    if any(isinstance(cause, RevisionNotFoundError) for cause in causes(error)):
        return InputError(
            f"The data set '{name}' no longer has the commit that this run began with. "
            "Start again with another --out."
        )
    return InputError(
        f"'{name}' is neither a path nor a data set that you can read on {HUB} "
        f"({first_line(error)}). Check the spelling; a private one needs `hf auth login`."
    )


@dataclass
class HubFile:
    """One file of a data set at one commit. Only the bytes that are asked for are fetched."""

    repo: str
    commit: str
    name: str

    @cached_property
    def size(self) -> int:
        return ask(self.repo, lambda: self._address).size or 0

    def read(self, spans: Sequence[range]) -> list[bytes]:
        requests = [
            [span[i : i + _REQUEST_BYTES] for i in range(0, len(span), _REQUEST_BYTES)]
            for span in spans
        ]
        replies = self._replies([request for parts in requests for request in parts])
        return [b"".join(islice(replies, len(parts))) for parts in requests]

    @cached_property
    def _address(self) -> HfFileMetadata:
        """The hub points to a signed address, whose requests do not count against its limits."""
        url = hf_hub_url(self.repo, self.name, repo_type="dataset", revision=self.commit)
        return get_hf_file_metadata(url, timeout=TIMEOUT, headers={"Accept": "*/*"})

    def _replies(self, spans: list[range]) -> Iterator[bytes]:
        """Several at once, in order. Only this thread waits out an outage, so Ctrl-C works."""
        ask(self.repo, lambda: self._address)
        pending: deque[tuple[range, Future[bytes]]] = deque()
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            for span in spans:
                pending.append((span, pool.submit(self._get, span)))
                if len(pending) == _CONNECTIONS:
                    yield self._settle(*pending.popleft())
            while pending:
                yield self._settle(*pending.popleft())

    def _settle(self, span: range, first_try: Future[bytes]) -> bytes:
        error = first_try.exception()
        may_pass = error and passing_fault(error)
        return ask(self.repo, partial(self._get, span) if may_pass else first_try.result)

    def _get(self, span: range) -> bytes:
        address = self._address
        is_hub = urlsplit(address.location).netloc == urlsplit(constants.ENDPOINT).netloc
        headers = build_hf_headers(token=None if is_hub else False)
        headers |= {"Range": f"bytes={span[0]}-{span[-1]}", "Accept-Encoding": "identity"}
        with _client().stream("GET", address.location, headers=headers) as reply:
            if reply.is_error:
                vars(self).pop("_address", None)  # it may have expired; the hub will say if not
                raise PassingError(f"status {reply.status_code}")
            if reply.status_code != httpx.codes.PARTIAL_CONTENT and len(span) != address.size:
                raise InputError(
                    f"The server of '{self.repo}' sends only whole files. Unset HF_ENDPOINT, or "
                    "download the data set and give its folder."
                )
            data = reply.read()
        if len(data) != len(span):
            raise PassingError("its reply was cut short")
        return data


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=TIMEOUT, follow_redirects=True)
