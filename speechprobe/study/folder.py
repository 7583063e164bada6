"""The run folder: choosing it, locking it, and what it remembers in run.json."""

import json
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import filelock

from corpora.errors import InputError
from corpora.io.files import digest, write_text
from corpora.opening import SAMPLE, canonical_name
from speechprobe import __version__
from speechprobe.backend.store import FORMAT_VERSION
from speechprobe.models.sources import ModelFiles, locate_model
from speechprobe.study.settings import Settings

RUNS = Path("runs")

Kind = Literal["study", "prediction"]

_PACKAGES = (
    *("torch", "torchaudio", "transformers", "openai-whisper", "whisperx", "spacy"),
    *("datasets", "librosa", "soundfile", "scikit-learn", "scipy", "numpy", "pandas"),
)


@dataclass
class Folder:
    path: Path
    kind: Kind = "study"
    remembered: dict[str, Any] = field(default_factory=dict)
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    model_counts: dict[str, str | None] = field(default_factory=dict)

    @property
    def store(self) -> Path:
        return self.path / "store"

    def reload(self) -> None:
        if record := _read_record(self.path):
            if record["kind"] != self.kind:
                raise InputError(f"{self.path} holds a {record['kind']}. Choose another --out.")
            self.remembered, self.models = record["settings"], record["models"]
            self.model_counts = record["model_counts"]

    def save(self, settings: Settings) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "settings": settings.remembered(),
            "models": self.models,
            "model_counts": self.model_counts,
            "versions": {
                "speechprobe": __version__,
                "python": platform.python_version(),
                **_versions(),
            },
        }
        write_text(self.path / "run.json", json.dumps(record, indent=2) + "\n")

    def locate(self, name: str, revision: str | None = None) -> ModelFiles:
        """A hub model stays at the commit that this run first used, and needs no network again."""
        label = f"{name}@{revision}" if revision else name
        # A local model that has since been deleted still names its stored vectors.
        if label not in self.models or (self.models[label]["local_path"] and Path(name).exists()):
            self.models[label] = asdict(locate_model(name, revision))
        return ModelFiles(**self.models[label])

    @contextmanager
    def locked(self, wait: bool = False) -> Iterator[None]:
        """The system releases the lock when its process dies, however it dies."""
        is_new = not self.path.exists()
        self.store.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.store / "lock")
        try:
            lock.acquire(blocking=wait)
        except filelock.Timeout as error:
            raise InputError(
                f"Another command is working on {self.path}. Wait, or choose another --out."
            ) from error
        try:
            self.reload()
            yield
        finally:
            lock.release()
            # A mistyped command leaves nothing behind.
            if is_new and not wait and {p.name for p in self.path.rglob("*")} <= {"store", "lock"}:
                (self.store / "lock").unlink(missing_ok=True)
                self.store.rmdir()
                self.path.rmdir()

    def settle(self, given: Mapping[str, Any]) -> Settings:
        """The remembered settings, overridden by those given now."""
        values = {**self.remembered, **given}
        if "model" in given and "revision" not in given:
            values["revision"] = []
        before, now = _source(self.remembered), _source(given)
        if before and now and before != now and not _has_moved(before, now):
            raise InputError(
                f"{self.path} holds a run on {before}. Choose another --out for {now}."
            )
        if not before and not now and self.kind == "study":
            values["corpus"] = SAMPLE
        if "counts" in given:  # they replace those of every earlier model
            self.model_counts.clear()
            if "model" not in given:
                values["model"] = [{**model, "counts": None} for model in values.get("model", ())]
        settings = Settings.checked(values)
        self.model_counts |= {model.name: model.counts for model in settings.model}
        return settings


def choose_folder(given: Mapping[str, Any], kind: Kind = "study") -> Folder:
    if given.get("corpus") and given.get("logits"):
        raise InputError("Give either --corpus or --logits, not both.")
    if given.get("corpus"):
        canonical_name(given["corpus"])  # refuses a path that does not exist
    source = "+".join(given.get("data", ())) if kind == "prediction" else _source(given)
    if given.get("out"):
        path = Path(given["out"])
    elif source:
        path = _default_path(source, given)
    elif len(runs := _users_runs(kind)) > 1:
        raise InputError(
            f"There are several runs: {', '.join(map(str, runs))}. Choose one with --out."
        )
    else:
        path = runs[0] if runs else RUNS / SAMPLE
    is_run = (path / "run.json").exists() or (path / "store").exists()
    has_tables = any(file.suffix in (".csv", ".parquet", ".html") for file in path.glob("*"))
    if path.is_file() or (has_tables and not is_run):
        raise InputError(
            f"{path} is not a run folder, and its files could be overwritten. Choose another --out."
        )
    return Folder(path.resolve(), kind)


def _source(values: Mapping[str, Any]) -> str | None:
    return values.get("corpus") or values.get("logits")


def _has_moved(before: str, now: str) -> bool:
    return (
        Path(before).is_absolute()
        and not Path(before).exists()
        and Path(before).name == Path(now).name
    )


def _default_path(source: str, given: Mapping[str, Any]) -> Path:
    parts = [given[name] for name in ("subset", "split") if given.get(name)]
    if given.get("target", Settings().target) != Settings().target:
        parts.append(given["target"])
    stem = re.sub(r"[^\w-]+", "-", "-".join([Path(source).name.split(".")[0], *parts]))
    return RUNS / (stem if source == SAMPLE else f"{stem}-{digest(source)[:6]}")


def _users_runs(kind: Kind) -> list[Path]:
    """A run on the built-in sample never stands in the way of the user's own."""
    records = {file.parent: _read_record(file.parent) for file in sorted(RUNS.glob("*/run.json"))}
    return [
        path
        for path, record in records.items()
        if record and record["kind"] == kind and record["settings"]["corpus"] != SAMPLE
    ]


def _read_record(path: Path) -> dict[str, Any] | None:
    file = path / "run.json"
    if not file.exists():
        return None
    try:
        record: dict[str, Any] = json.loads(file.read_text("utf-8"))
        version = record["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{file} is damaged, or is not speechprobe's. Choose another --out."
        ) from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later speechprobe. Upgrade to open it.")
    return record


def _versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES}
    return {name: package.version for name, package in found.items() if package}
