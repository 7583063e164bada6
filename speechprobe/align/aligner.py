"""The default aligner, whole. The engine runs its two halves apart."""

import json
from collections.abc import Sequence
from pathlib import Path

from corpora.alignment import Alignment
from speechprobe.align.listening import Listener
from speechprobe.align.scores import Samples, Scores
from speechprobe.align.search import align_text, read_words
from speechprobe.align.sentences import Located, locate_sentences


class CtcAligner:
    """wav2vec2 finds which words were said, and a small fitted network finds their phones."""

    def __init__(
        self,
        folder: Path,
        device: str = "cpu",
        dtype: str = "float32",
        batch_size: int | None = None,
    ) -> None:
        self.listener = Listener(folder, device, dtype, batch_size)
        self.vocabulary: dict[str, int] = json.loads((folder / "vocab.json").read_text("utf-8"))

    def listen(self, samples: Samples) -> Scores:
        return self.listener.listen([samples])[0]

    def align(self, text: str, samples: Samples) -> Alignment:
        """Raises UnusableError if the text is not a transcript of the samples."""
        return align_text(text, self.listen(samples), self.vocabulary)

    def align_sentences(self, texts: Sequence[str], samples: Samples) -> list[Located]:
        """Find each sentence of an untimed transcript in its recording, and align it there."""
        sentences = [read_words(text) for text in texts]
        return locate_sentences(self.listen(samples), sentences, self.vocabulary)
