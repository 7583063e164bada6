"""Waiting out a remote service that is down, or that asks us to slow down."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from corpora.errors import InputError, first_line

Answer = TypeVar("Answer")

# Seconds. Together they outlast three of the five-minute windows in which the hub counts requests.
PAUSES = (1, 2, 4, 8, 15, 30, *[60] * 14)
_QUIET_PAUSE = 4
_PASSING_STATUSES = {408, 429, *range(500, 600)}
# By name, since huggingface_hub uses requests or a fork of httpx, depending on its version.
_NETWORK_FAULTS = {"TransportError", "ConnectionError", "Timeout", "ChunkedEncodingError"}

log = logging.getLogger(__name__)


class PassingError(Exception):
    """A service's reply is of no use now, but may be later."""


def patiently(service: str, attempt: Callable[[], Answer]) -> Answer:
    """Repeat `attempt` for as long as PAUSES last, while its fault is one that may pass."""
    pauses = iter(PAUSES)
    while True:
        try:
            return attempt()
        except Exception as error:
            if (fault := passing_fault(error)) is None:
                raise
            if (pause := next(pauses, None)) is None:
                raise InputError(
                    f"{service} gave no answer for {sum(PAUSES) // 60} minutes ({fault}). Check "
                    "the network, then run the command again; finished work is kept."
                ) from error
        if pause > _QUIET_PAUSE:
            log.warning("%s gave no answer (%s). Trying again in %d s.", service, fault, pause)
        time.sleep(pause)


def passing_fault(error: BaseException) -> str | None:
    """What went wrong, if waiting may mend it."""
    if status := status_of(error):
        return f"status {status}" if status in _PASSING_STATUSES else None
    for cause in causes(error):
        kinds = {kind.__name__ for kind in type(cause).__mro__}
        if isinstance(cause, InputError) or "OfflineModeIsEnabled" in kinds:
            break
        if isinstance(cause, PassingError) or kinds & _NETWORK_FAULTS:
            return first_line(cause)
    return None


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind an error, if a server answered."""
    responses = (getattr(cause, "response", None) for cause in causes(error))
    return next((int(reply.status_code) for reply in responses if reply is not None), None)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, then those that libraries wrapped in it."""
    while error is not None:
        yield error
        error = error.__cause__
