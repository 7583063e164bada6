"""Our aligner, whole. The engine runs its two halves apart."""

import json
from pathlib import Path

from corpora.alignment import Alignment
from speechprobe.align.english.method import ByPhones
from speechprobe.align.listening import Listener
from speechprobe.align.scores import Samples, Scores
from speechprobe.align.search import Method, align_text


class CtcAligner:
    """A CTC model, and a method of finding words in its scores: by default, the English one."""

    def __init__(
        self,
        folder: Path,
        device: str = "cpu",
        dtype: str = "float32",
        batch_size: int | None = None,
        method: Method | None = None,
    ) -> None:
        self.method = method or ByPhones(json.loads((folder / "vocab.json").read_text("utf-8")))
        self.listener = Listener(folder, device, dtype, batch_size, self.method.has_phones)

    def listen(self, samples: Samples) -> Scores:
        return self.listener.listen([samples])[0]

    def align(self, text: str, samples: Samples) -> Alignment:
        """Raises UnusableError if the text is not a transcript of the samples."""
        return align_text(text, self.listen(samples), self.method)
