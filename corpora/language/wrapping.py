"""Telling wrapped prose from text that has a sentence on each line, at any width.

Joining two lines wrongly makes up a phrase, while leaving them apart only loses one. So lines
are joined only when they are filled to one width and sentences plainly run on across them.
"""

import re
from typing import NamedTuple

_MARK = r"""[.?!…。！？؟।]["'”’»」)\]_*]{0,6}"""  # noqa: RUF001
_ENDS_SENTENCE = re.compile(rf"{_MARK}\Z")
_SENTENCES_MEET = re.compile(rf"(?<!\b\w)(?<!\b(?:mr|ms|dr|st))(?<!\bmrs){_MARK}\s", re.IGNORECASE)
_PARAGRAPH_BREAK = re.compile(r"(\n\s*\n)")
# No English sentence ends in one of these, but about one wrapped line in six does.
_DANGLING = frozenset({"the", "a", "an", "and", "or", "but", "of", "my", "your", "their", "its"})

_FULL = 0.8  # of the width; print and some editors do not fill lines by counting characters
_NARROWEST = 12
_LONG_SENTENCE = 500  # characters
_JUDGED_LINES = 400


class _Break(NamedTuple):
    """The place between two lines that both have text."""

    line: str
    following: str
    ends_paragraph: bool = False  # the following line does

    @property
    def next_word(self) -> str:
        return self.following.split(maxsplit=1)[0]

    @property
    def reach(self) -> int:
        """How long the line would be with the next word on it."""
        return len(self.line) + 1 + len(self.next_word)

    @property
    def dangles(self) -> bool:
        return self.line.rsplit(maxsplit=1)[-1].lower() in _DANGLING

    def fills(self, width: int) -> bool:
        return len(self.line) * _FULL <= width < self.reach / _FULL


def unwrap(text: str) -> str:
    """Join the lines of wrapped prose. A line break that remains ends a sentence."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\n" not in text:
        return text
    # The whole text is the best evidence, but a paragraph may have a width of its own.
    parts = _PARAGRAPH_BREAK.split(_joined(text))
    if len(parts) > 1:
        parts[::2] = [_joined(part) if "\n" in part else part for part in parts[::2]]
    return "".join(parts)


def _joined(text: str) -> str:
    width = _wrapping_width(text.split("\n", _JUDGED_LINES)[:_JUDGED_LINES])
    if width is None:
        return text
    lines, pieces, runs_on = text.split("\n"), [], False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        piece = line.lstrip() if runs_on else line
        runs_on = bool(line.strip() and following.strip())
        runs_on = runs_on and _Break(line.rstrip(), following).fills(width)
        pieces.append(_left_open(piece.rstrip()) if runs_on else piece + "\n")
    return "".join(pieces)[:-1]


def _left_open(line: str) -> str:
    """A line can break inside a compound: "set-" and "up" must not become the word "up"."""
    return line if line.endswith("-") and line[-2:-1].strip() else line + " "


def _wrapping_width(lines: list[str]) -> int | None:
    """The width to which the lines were wrapped, if they were."""
    lines = [line.rstrip() for line in lines]
    unfinished = [
        _Break(line, following, not after)
        for line, following, after in zip(lines, lines[1:], [*lines[2:], ""], strict=False)
        if line and following and not _ends_sentence(line)
    ]
    # A capital may be a name, but it may as well begin the text under a heading.
    telling = [place for place in unfinished if not place.next_word.istitle() or place.dangles]
    if not telling:
        return None
    width = sorted(len(place.line) for place in telling)[len(telling) * 9 // 10]
    full = [place for place in telling if place.fills(width)]
    is_filled = (
        width >= _NARROWEST
        and len(full) >= 0.7 * len(telling)
        and len(full) >= 0.5 * sum(place.fills(width) for place in unfinished)
        and sum(len(line) * _FULL > width for line in lines) <= 0.05 * len(lines)
    )
    return width if is_filled and (_is_prose(full, width) or _is_filled_exactly(full)) else None


def _is_prose(breaks: list[_Break], width: int) -> bool:
    """Whether the sentences that run on are closed about as often as sentences are."""
    closed = sum(_is_closed(place, width) for place in breaks)
    return closed >= len(breaks) * min(0.3, width / _LONG_SENTENCE)


def _is_closed(place: _Break, width: int) -> bool:
    """Whether a sentence ends within the following line, or with it as a paragraph's last."""
    line, following, ends_paragraph = place
    if (line + following).islower():  # chat and subtitles mark questions, but no statements
        following = following.replace("?", "").replace("!", "")
    is_last = ends_paragraph or len(following) < _FULL * width
    return bool(_SENTENCES_MEET.search(following)) or (is_last and _ends_sentence(following))


def _is_filled_exactly(breaks: list[_Break]) -> bool:
    """Without punctuation, the sign is that no line has room for the next word.

    A few lines can be so by chance, and so can stimuli made from one frame. So there must be
    many that begin in many ways, or some that dangle.
    """
    width, count = max(len(place.line) for place in breaks), len(breaks)
    if sum(place.reach > width for place in breaks) < 0.95 * count:
        return False
    is_varied = len({place.next_word for place in breaks}) >= max(8, count / 3)
    return is_varied or sum(place.dangles for place in breaks) >= max(1, 0.03 * count)


def _ends_sentence(line: str) -> bool:
    return _ENDS_SENTENCE.search(line[-7:]) is not None
