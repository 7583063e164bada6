import gzip

import pytest

from corpora.errors import InputError
from corpora.io import streams
from corpora.io.files import json_records, list_folder, open_text
from corpora.io.tables import read_table
from tests.support.workbooks import write_workbook


def read(path):
    with open_text(path) as stream:
        return stream.read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["£5", "Ann’s café\n", "doesnÕt", "a\n" * 99_999 + "é\n" * 40_000], ids=len
)
def test_the_usual_encodings_give_the_same_text(tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode(encoding)))
    assert read(tmp_path / "a.txt") == read(tmp_path / "a.gz") == text


@pytest.mark.parametrize("text", ["a,b\n1,−0.5\n", "é\0", "語" * 50_000], ids=len)
def test_valid_utf8_is_never_taken_for_anything_else(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read(tmp_path / "a.txt") == text


@pytest.mark.parametrize("data", ["café".encode() + b" caf\xe9", "говорить".encode("cp1251")])
def test_mixed_and_other_encodings_are_refused_and_not_garbled(tmp_path, data):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(InputError, match="Save it again as UTF-8"):
        read(tmp_path / "a.txt")


def test_a_damaged_gzip_is_named(tmp_path):
    whole = gzip.compress(str(list(range(2_000))).encode())
    for data in (whole[:100], whole[:10] + b"\xff" * 50 + whole[60:], b"plain"):
        (tmp_path / "a.gz").write_bytes(data)
        with pytest.raises(InputError, match="is damaged"):
            read(tmp_path / "a.gz")


def test_a_line_and_an_expansion_have_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "LONGEST_LINE", 200_000)
    monkeypatch.setattr(streams, "FREE_EXPANSION", 1_000_000)
    for data, message in ((b"a" * 300_000, "has a line of more"), (b"a\n" * 600_000, "expands")):
        (tmp_path / "a.gz").write_bytes(gzip.compress(data))
        with pytest.raises(InputError, match=message):
            read(tmp_path / "a.gz")
    (tmp_path / "a.txt").write_bytes(b"a\r" * 600_000)
    assert len(read(tmp_path / "a.txt")) == 1_200_000


def test_a_stray_cell_far_out_in_a_workbook_is_refused(tmp_path):
    cells = "".join(
        f'<row r="{n}"><c r="{c}{n}"><v>1</v></c></row>' for c, n in (("A", 1), ("XFD", 9_000))
    )
    write_workbook(tmp_path / "a.xlsx", data=cells)
    with pytest.raises(InputError, match="limit"):
        read_table(tmp_path / "a.xlsx", {"text": ()})


def test_json_past_the_limits_costs_one_line(tmp_path):
    lines = [
        '{"a": ' + "[" * 200_000 + "]" * 200_000 + "}",
        '{"a": ' + "1" * 5_000 + "}",
        '{"a": 1}',
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    deep, long, fine = json_records(tmp_path / "a.jsonl")
    assert ("nested" in deep.detail, "digits" in long.detail, fine) == (True, True, (3, {"a": 1}))


def test_a_folder_is_listed_without_hidden_files_or_loops(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    for name in ("a/b.txt", "a-b.txt", ".hidden", "~$open.xlsx"):
        (tmp_path / name).touch()
    (tmp_path / "unfetched.txt").symlink_to("absent")
    assert list_folder(tmp_path) == (["a/b.txt", "a-b.txt"], ["unfetched.txt"])
