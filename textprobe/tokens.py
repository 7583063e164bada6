"""From a character span to the token at which it is read."""

import unicodedata
from bisect import bisect_left, bisect_right
from typing import Any

from corpora.errors import UnusableError


class TokenizedText:
    """A text's tokens, with whatever the tokenizer itself puts in front, such as BOS."""

    def __init__(self, tokenizer: Any, text: str) -> None:
        encoded = tokenizer(
            text,
            return_offsets_mapping=True,
            return_special_tokens_mask=True,
            split_special_tokens=True,
            verbose=False,
        )
        self._tokenizer, self._text = tokenizer, text
        self.ids: list[int] = encoded["input_ids"]
        ordinary = [
            index for index, special in enumerate(encoded["special_tokens_mask"]) if not special
        ]
        self.prefix_length = ordinary[0] if ordinary else len(self.ids)
        self._starts = [encoded["offset_mapping"][index][0] for index in ordinary]
        self._ends = [encoded["offset_mapping"][index][1] for index in ordinary]

    def span(self, char_start: int, char_end: int) -> range:
        """The tokens that spell the characters. Raises UnusableError if none do so exactly."""
        first = bisect_right(self._ends, char_start)
        stop = bisect_left(self._starts, char_end)
        spelled = self._tokenizer.decode(
            self.ids[self.prefix_length + first : self.prefix_length + stop]
        )
        if _comparable(spelled) != _comparable(self._text[char_start:char_end]):
            raise UnusableError(
                "word shares a token with other text, or is unknown to the tokenizer", spelled
            )
        return range(self.prefix_length + first, self.prefix_length + stop)

    def position(self, char_start: int, char_end: int, focus: int | None = None) -> int:
        """The span's last token, or the last one that reaches the character at `focus`."""
        last = self.span(char_start, char_end).stop - 1
        return last if focus is None else self.prefix_length + bisect_right(self._starts, focus) - 1

    def window_start(self, position: int, context: int) -> int:
        """Where the input begins that ends at `position`, leaving half the context or more."""
        if position < context:
            return self.prefix_length
        stride = (context - self.prefix_length) // 2
        return self.prefix_length + ((position - context) // stride + 1) * stride


def _comparable(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
