"""The default aligner."""

from collections.abc import Sequence
from pathlib import Path

from corpora.alignment import Alignment
from speechprobe.align.listening import Encoder, listen, load_sound_network
from speechprobe.align.scores import Samples, Scores
from speechprobe.align.search import check_alignable, read_words, search, to_alignment
from speechprobe.align.sentences import Located, locate_sentences


class CtcAligner:
    """wav2vec2 finds which words were said, and a small fitted network finds their phones."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self._encoder = Encoder(folder, device)
        self._sounds = load_sound_network(device)
        self.vocabulary = self._encoder.vocabulary

    def listen(self, samples: Samples) -> Scores:
        return listen(self._encoder, self._sounds, samples)

    def align(self, text: str, samples: Samples) -> Alignment:
        """Raises UnusableError if the text is not a transcript of the samples."""
        words = read_words(text)
        check_alignable(words, len(samples))
        scores = self.listen(samples)
        return to_alignment(search(scores, words, self.vocabulary), scores)

    def align_sentences(self, texts: Sequence[str], samples: Samples) -> list[Located]:
        """Find each sentence of an untimed transcript in its recording, and align it there."""
        sentences = [read_words(text) for text in texts]
        return locate_sentences(self.listen(samples), sentences, self.vocabulary)
