"""Hypothesis strategies that several test modules share."""

from hypothesis import strategies as st

_PIECES = ["up", "Up", "pick", "İ", "cup", "--", "\u0301", "\xad", *"  -'’,.\n7_$%"]

texts = st.lists(st.sampled_from(_PIECES), max_size=25).map("".join)
