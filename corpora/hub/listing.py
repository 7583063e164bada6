"""Which files make up a split of a data set. `datasets` reads that from the data set's card."""

from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi

from corpora.errors import InputError, first_line
from corpora.hub.remote import TIMEOUT
from corpora.io.patience import passing_fault, status_of


@dataclass(frozen=True)
class Part:
    """A split of one configuration of a data set, at one commit."""

    name: str
    commit: str
    subset: str | None
    split: str

    def listing(self) -> dict[str, Any]:
        """The names of its files, and whether they are Parquet to be read as it is."""
        builder = self.builder()
        config, folder = builder.config, f"hf://datasets/{self.name}@{self.commit}/"
        urls = config.data_files[self.split]
        is_whole = not any(getattr(config, choice, None) for choice in ("filters", "columns"))
        is_parquet = is_whole and all(u.startswith(folder) and u.endswith(".parquet") for u in urls)
        return {"files": [url.removeprefix(folder) for url in urls], "is_parquet": is_parquet}

    def builder(self) -> Any:
        import datasets  # takes seconds, and a run that has its listing may not need it

        if datasets.config.HF_HUB_OFFLINE:  # it would say so in a way that looks like an outage
            raise InputError(
                f"The files of '{self.name}' cannot be listed while HF_DATASETS_OFFLINE is set. "
                "Run the command once without it."
            )
        try:
            # When the hub fails, `datasets` takes any commit that its cache has: give it none.
            with TemporaryDirectory() as cache:
                builder = datasets.load_dataset_builder(
                    self.name, self.subset, revision=self.commit, cache_dir=cache
                )
        except (RuntimeError, ValueError, OSError) as error:
            if passing_fault(error) or status_of(error):
                raise
            self.check_hub()
            raise self._explain(error) from error
        if self.split not in builder.config.data_files:
            raise InputError(
                f"'{self.name}' has no split '{self.split}'. Choose one with --split: "
                f"{', '.join(map(str, builder.config.data_files))}."
            )
        return builder

    def check_hub(self) -> None:
        """Raise if the hub is down, which `datasets` often reports as a missing file."""
        HfApi().dataset_info(self.name, revision=self.commit, timeout=TIMEOUT)

    def _explain(self, error: Exception) -> InputError:
        if "scripts are no longer supported" in str(error):
            return InputError(
                f"The data set '{self.name}' needs its own script, and speechprobe runs none. "
                "Name a copy in Parquet, or download its files and give their folder."
            )
        if isinstance(error, ValueError) and "config" in str(error).lower():
            cause = " ".join(str(error).splitlines()[:2])
            return InputError(f"Choose a part of '{self.name}' with --subset. {cause}")
        return InputError(
            f"The data set '{self.name}' has no files that can be read ({first_line(error)}). "
            "Download them and give their folder."
        )
