"""Work on tagged texts, spread over the cores and done only where the store lacks it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pydantic import TypeAdapter

from corpora.io.files import digest
from corpora.parallel import map_on_cores
from speechprobe.engine.progress import progress_bar
from speechprobe.engine.store import RecordStore

Found = TypeVar("Found")

_TEXTS_PER_SHARD = 1_000


def tag_each(
    texts: Iterable[str],
    find: Callable[[Sequence[str]], list[list[Found]]],
    kind: TypeAdapter[list[Found]],
    store: RecordStore,
) -> dict[str, list[Found]]:
    """What `find` gives for each distinct text. The store must be named after the tagger."""
    keys = {text: digest(text) for text in sorted(set(texts))}
    if missing := [text for text, key in keys.items() if key not in store]:
        starts = range(0, len(missing), _TEXTS_PER_SHARD)
        shards = [missing[start : start + _TEXTS_PER_SHARD] for start in starts]
        with progress_bar("Tagging", len(missing)) as advance:
            for shard, found in zip(shards, map_on_cores(find, shards), strict=True):
                records = (kind.dump_python(entry, mode="json") for entry in found)
                store.write(dict(zip(map(keys.__getitem__, shard), records, strict=True)))
                advance(len(shard))
    stored = store.read(keys.values())
    return {text: kind.validate_python(stored[key]) for text, key in keys.items()}
