"""Getting spaCy's English pipeline, which pip cannot install, on first use."""

import asyncio
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from corpora.errors import InputError, first_line
from corpora.io.contents import folder_digest
from corpora.io.files import digest, files_under

DEFAULT_TAGGER = "en_core_web_sm"
_VERSION = "3.8.0"


@dataclass(frozen=True)
class Tagger:
    """A spaCy pipeline. `version` is a hash of its files and of spaCy's own version."""

    folder: Path
    version: str


def locate_tagger(name: str = DEFAULT_TAGGER) -> Tagger:
    """The pipeline in a folder, or an installed one. The default is fetched if need be."""
    folder = _folder_of(name)
    return Tagger(
        folder, digest(metadata.version("spacy"), folder_digest(folder, files_under(folder)))
    )


def _folder_of(name: str) -> Path:
    if Path(name, "config.cfg").is_file():
        return Path(name).resolve()
    package = find_spec(name) if name.isidentifier() else None
    if package and package.origin:
        for config in sorted(Path(package.origin).parent.glob("*/config.cfg")):
            return config.parent
    if name != DEFAULT_TAGGER:
        raise InputError(
            f"The spaCy pipeline '{name}' is neither installed nor a folder. Install it."
        )
    folder = user_cache_path("speechprobe") / f"{name}-{_VERSION}"
    if not folder.exists():
        _install(folder)
    return folder


def _install(folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook already runs an event loop
                thread.submit(asyncio.run, _download(Path(scratch))).result()
        except Exception as error:  # rattler's errors have no common base class
            raise InputError(
                f"Could not fetch spaCy's {DEFAULT_TAGGER} from conda-forge ({first_line(error)}). "
                "Check the network, or give a pipeline's folder with --tagger."
            ) from error
        if not folder.exists():  # another process may have been quicker
            shutil.move(next(Path(scratch).rglob("config.cfg")).parent, folder)


async def _download(destination: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    spec = f"spacy-model-{DEFAULT_TAGGER} =={_VERSION}"
    found = await Gateway().query(["conda-forge"], ["noarch"], [spec], recursive=False)
    package = max((record for records in found for record in records), key=lambda r: r.build_number)
    await download_and_extract(Client(), package.url, destination, package.sha256)
