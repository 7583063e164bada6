import io
import sys

import pytest

from speechprobe.commands import app


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("utf-8", "−0.79 é ŋ"), ("cp1252", "-0.79 é \\u014b"), ("cp866", "-0.79 \\xe9 \\u014b")],
)
def test_a_number_keeps_its_sign_in_any_code_page(monkeypatch, encoding, expected):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(app, "app", lambda **_: print("−0.79 é ŋ", end=""))
    app.main()
    assert stream.buffer.getvalue().decode(encoding) == expected
