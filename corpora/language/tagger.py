"""Getting spaCy's pipeline for a language, which pip cannot install, on first use."""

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
from corpora.language.names import ENGLISH, language_name

DEFAULT_TAGGERS = {
    **{code: f"{code}_core_web_sm" for code in ("en", "zh")},
    **{code: f"{code}_core_news_sm" for code in ("de", "es", "fr", "it", "nl", "pt")},
}
_VERSION = "3.8.0"


@dataclass(frozen=True)
class Tagger:
    """A spaCy pipeline. `version` is a hash of its files and of spaCy's own version."""

    folder: Path
    version: str


def locate_tagger(name: str | None = None, language: str = ENGLISH) -> Tagger:
    """The pipeline in a folder, or an installed one. A language's default is fetched."""
    folder = _folder_of(tagger_name(name, language))
    return Tagger(
        folder, digest(metadata.version("spacy"), folder_digest(folder, files_under(folder)))
    )


def tagger_name(name: str | None, language: str) -> str:
    """The name that the user gave, or else the language's default."""
    if not name and language not in DEFAULT_TAGGERS:
        raise InputError(
            f"There is no default tagger for {language_name(language)}. Give a spaCy pipeline with"
            " --tagger, or list the words to read with --items."
        )
    return name or DEFAULT_TAGGERS[language]


def _folder_of(name: str) -> Path:
    if Path(name, "config.cfg").is_file():
        return Path(name).resolve()
    package = find_spec(name) if name.isidentifier() else None
    if package and package.origin:
        for config in sorted(Path(package.origin).parent.glob("*/config.cfg")):
            return config.parent
    if name not in DEFAULT_TAGGERS.values():
        raise InputError(
            f"The spaCy pipeline '{name}' is neither installed nor a folder. Install it."
        )
    folder = user_cache_path("speechprobe") / f"{name}-{_VERSION}"
    if not folder.exists():
        _install(name, folder)
    return folder


def _install(name: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook already runs an event loop
                thread.submit(asyncio.run, _download(name, Path(scratch))).result()
        except Exception as error:  # rattler's errors have no common base class
            raise InputError(
                f"Could not fetch spaCy's {name} from conda-forge ({first_line(error)}). "
                "Check the network, or give a pipeline's folder with --tagger."
            ) from error
        if not folder.exists():  # another process may have been quicker
            shutil.move(next(Path(scratch).rglob("config.cfg")).parent, folder)


async def _download(name: str, destination: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    spec = f"spacy-model-{name} =={_VERSION}"
    found = await Gateway().query(["conda-forge"], ["noarch"], [spec], recursive=False)
    package = max((record for records in found for record in records), key=lambda r: r.build_number)
    await download_and_extract(Client(), package.url, destination, package.sha256)
