"""The two ways in which input can be wrong."""


class InputError(Exception):
    """The command cannot go on. The message gives the cause and the remedy in one line."""


class UnusableError(Exception):
    """One segment, word or fit is unusable; the rest of the run is not affected.

    `reason` is the same for all cases of a kind, so that they can be counted together.
    """

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason} ({detail})" if detail else reason)
        self.reason = reason
        self.detail = detail


def first_line(error: BaseException) -> str:
    """A library's message, short enough to quote in one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
