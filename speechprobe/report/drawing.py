"""Drawing a report's figures only if they would differ from those that the folder has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path

import matplotlib
import pandas as pd

from corpora.io.files import digest, digest_bytes
from speechprobe.engine.store import RecordStore, Store
from speechprobe.report.page import Picture


def draw_once(
    store: Store, folder: Path, draw: Callable[..., Iterable[Picture]], *inputs: object
) -> list[Picture]:
    """What `draw(*inputs, folder)` gives, which must depend on nothing but those inputs.

    It is called unless the files that it saved for the same inputs, with the same code and
    matplotlib settings, are in `folder` unchanged.
    """
    stored = RecordStore(Store(store.root), "figures", _code_digest(), _style())
    named = getattr(draw, "func", draw)  # a partial may hold the cores to draw on
    key = digest(named.__module__, named.__name__, _content(inputs))
    if key in stored:
        records = stored.read([key])[key]
        if all(_marks(folder, record["files"]) == record["files"] for record in records):
            return [
                Picture(**record | {"files": [folder / name for name in record["files"]]})
                for record in records
            ]
    pictures = list(draw(*inputs, folder))
    records = [
        vars(picture) | {"files": _marks(folder, (file.name for file in picture.files))}
        for picture in pictures
    ]
    stored.write({key: records})
    return pictures


def _marks(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """A hash of each of these files that the folder itself holds."""
    paths = (folder / Path(name).name for name in names)
    return {path.name: digest_bytes(path.read_bytes()) for path in paths if path.is_file()}


def _content(value: object) -> object:
    """Plain values that tell `value` from any other."""
    if isinstance(value, pd.DataFrame):
        rows = pd.util.hash_pandas_object(value).to_numpy()
        return [*value.dtypes.items()], digest_bytes(rows.tobytes())
    if is_dataclass(value):
        return [_content(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Mapping):
        return _content(list(value.items()))
    if isinstance(value, list | tuple):
        return list(map(_content, value))
    if pd.api.types.is_scalar(value):
        return value
    raise TypeError(f"A figure's input cannot be a {type(value).__name__}.")


def _style() -> object:
    # Asking for the backend would start one.
    names = matplotlib.rcParams.keys() - {"backend"}
    return matplotlib.__version__, {name: matplotlib.rcParams[name] for name in names}


@cache
def _code_digest() -> str:
    """Nearly any module can change a label, so no version number is kept by hand."""
    modules = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest_bytes(b"".join(module.read_bytes() for module in modules))
