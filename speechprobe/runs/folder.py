"""The run folder: locking it, and what it remembers in run.json."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, Field, ValidationError

from corpora.errors import InputError
from corpora.io.files import write_text
from speechprobe import __version__
from speechprobe.engine.store import Store
from speechprobe.models.catalogue import Catalogue
from speechprobe.runs.kept import Kept
from speechprobe.runs.migrations import FORMAT_VERSION, upgrade_record
from speechprobe.runs.places import Move
from speechprobe.settings.declaring import Settings

_PACKAGES = (
    *("torch", "torchaudio", "transformers", "openai-whisper", "whisperx", "spacy"),
    *("datasets", "librosa", "soundfile", "scikit-learn", "scipy", "numpy", "pandas"),
)


class RunRecord(BaseModel):
    """run.json. `notes` are the recipe's own; `format_1` is a record that it must migrate."""

    format_version: int = FORMAT_VERSION
    kind: str
    location: str | None = None
    settings: dict[str, Any] = {}
    models: Catalogue = Field(default_factory=Catalogue)
    kept: dict[str, list[str]] = {}
    notes: dict[str, Any] = {}
    versions: dict[str, str] = {}
    format_1: dict[str, Any] | None = Field(default=None, exclude=True)


@dataclass
class RunFolder:
    """An open run folder. Nothing that it remembers changes on disk until `save`."""

    path: Path
    record: RunRecord
    store: Store
    kept: Kept = field(init=False)

    def __post_init__(self) -> None:
        self.kept = Kept(self.path / "kept", self.record.kept)

    def save(self, settings: Settings, note_versions: bool = True) -> None:
        """Write run.json. A command that only refits keeps the versions that made the results."""
        self.record.settings = settings.remembered()
        if note_versions:
            self.record.versions = _versions()
        self.record.location = str(self.path)
        write_text(self.path / "run.json", self.record.model_dump_json(indent=2) + "\n")

    @contextmanager
    def trying(self, settings: Settings) -> Iterator[None]:
        """Have a new folder remember its settings at once, so that a killed command can go on.

        They are taken back if they turn out to be at fault.
        """
        is_new = not self.record.settings
        if is_new:
            self.save(settings)
        self.record.models.on_auto_dtype = self._note_auto_dtype
        try:
            yield
        except InputError:
            if is_new and not any(self.path.glob("*.csv")):
                (self.path / "run.json").unlink()
            raise

    def _note_auto_dtype(self) -> None:
        """At once, so that a killed command goes on in the same precision on any machine."""
        written = json.loads((self.path / "run.json").read_text("utf-8"))
        written["models"]["auto_dtype"] = self.record.models.auto_dtype
        write_text(self.path / "run.json", json.dumps(written, indent=2) + "\n")


@contextmanager
def open_run(
    path: Path, kind: str, lenders: tuple[Path, ...] = (), wait: bool = False
) -> Iterator[RunFolder]:
    """Lock and read a folder. The system releases the lock however its process dies."""
    is_new, store = not path.exists(), Store(path / "store", lenders)
    store.root.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(store.root / "lock")
    try:
        lock.acquire(blocking=wait)
    except filelock.Timeout as error:
        raise InputError(
            f"Another command is working on {path}. Wait, or choose another --out."
        ) from error
    try:
        record = read_record(path) or RunRecord(kind=kind)
        if record.kind != kind:
            raise InputError(f"{path} holds other results ({record.kind}). Choose another --out.")
        yield RunFolder(path, record, store)
    finally:
        lock.release()
        # A mistyped command leaves nothing behind.
        if is_new and not wait and {file.name for file in path.rglob("*")} <= {"store", "lock"}:
            (store.root / "lock").unlink(missing_ok=True)
            store.root.rmdir()
            path.rmdir()


def read_record(path: Path) -> RunRecord | None:
    """A folder's run.json in today's format, with its paths as they are now."""
    file = path / "run.json"
    if not file.exists():
        return None
    try:
        written = json.loads(file.read_text("utf-8"))
        if written["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later speechprobe. Upgrade to open it.")
        before = written.pop("location", None) or path.resolve()
        written, earlier = upgrade_record(written)
        moved = Move.of(Path(before), path.resolve(), written["settings"]).follow(written)
        return RunRecord.model_validate({**moved, "location": str(before), "format_1": earlier})
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise InputError(
            f"{file} is damaged, or is not speechprobe's. Choose another --out."
        ) from error


def _versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    packages = {name: package.version for name, package in found.items() if package}
    return {"speechprobe": __version__, "python": platform.python_version(), **packages}
