import pickle

import numpy as np
import pytest

from corpora.errors import InputError
from corpora.records import Drop
from speechprobe.engine.store import RecordStore, Store, VectorStore

VECTORS = {
    key: np.random.default_rng(n).normal(size=(3, 200)).astype(np.float32)
    for n, key in enumerate("abc")
}


@pytest.fixture
def store(tmp_path):
    store = VectorStore(Store(tmp_path), "vectors", "settings")
    store.write({"a": VECTORS["a"], "x": Drop("x", "no token")})
    store.write({"c": VECTORS["c"], "b": VECTORS["b"]})
    return VectorStore(Store(tmp_path), "vectors", "settings")


def test_layers_come_back_in_the_order_asked_for(store):
    np.testing.assert_array_equal(
        store.layer(["b", "a", "c"], 2), [VECTORS[key][2] for key in "bac"]
    )
    assert store.reasons("abx") == {"x": "no token"}


def test_other_settings_see_none_of_it(store, tmp_path):
    assert "a" in store
    assert "a" not in VectorStore(Store(tmp_path), "vectors", "other settings")


def test_a_truncated_shard_counts_as_missing(store):
    shard = next(store.folder.iterdir())
    shard.write_bytes(shard.read_bytes()[:-100])
    assert sum(key in store for key in "abcx") == 2


def test_a_flipped_bit_is_never_served(store):
    shard = next(
        file for file in store.folder.iterdir() if VECTORS["b"][1].tobytes() in file.read_bytes()
    )
    data = bytearray(shard.read_bytes())
    data[data.index(VECTORS["b"][1].tobytes()) + 7] ^= 1
    shard.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        store.layer(["b"], 1)
    store.refresh()
    assert "b" not in store


def test_records_keep_their_text_and_precision(tmp_path):
    record = {"word": "null", "time": 0.1 + 0.2}
    RecordStore(Store(tmp_path), "records").write({"007": record})
    assert RecordStore(Store(tmp_path), "records").read(["007"]) == {"007": record}


def test_work_is_borrowed_from_a_lender_and_never_written_there(store, tmp_path):
    borrower = VectorStore(Store(tmp_path / "other", (tmp_path,)), "vectors", "settings")
    borrower.write({"d": VECTORS["a"]})
    np.testing.assert_array_equal(*borrower.layer(["a", "d"], 0))
    assert "d" not in store


def test_an_excerpt_still_finds_borrowed_rows_in_another_process(tmp_path):
    VectorStore(Store(tmp_path / "lender"), "vectors").write(
        {"a": np.ones((1, 2)), "b": np.eye(1, 2)}
    )
    store = VectorStore(Store(tmp_path / "run", (tmp_path / "lender",)), "vectors")
    sent = pickle.loads(pickle.dumps(store.excerpt(["b"])))
    assert sent.layer(["b"], 0).tolist() == [[1, 0]]
    assert "a" not in sent
    assert "a" in store
