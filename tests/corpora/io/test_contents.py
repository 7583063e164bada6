import os
import shutil

import pytest

from corpora.io import contents
from corpora.io.contents import file_digest


@pytest.mark.parametrize("is_settled", [False, True])
def test_a_digest_follows_content_and_nothing_else(tmp_path, monkeypatch, is_settled):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if is_settled:  # as for a large file that was written long ago
        monkeypatch.setattr(contents, "_COARSEST_CLOCK_SECONDS", -1)
        monkeypatch.setattr(contents, "_LARGE_BYTES", 0)
    file = tmp_path / "a.wav"
    file.write_bytes(b"one")
    first, state = file_digest(file), file.stat()
    assert file_digest(shutil.copy(file, tmp_path / "b.wav")) == first
    while file.stat().st_ctime_ns == state.st_ctime_ns:
        file.write_bytes(b"two")
        os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert file_digest(file) != first
