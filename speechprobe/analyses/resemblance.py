"""How like a use of a word is to that word's other uses."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize

Floats = NDArray[np.floating]
Codes = NDArray[np.intp]


def standardised(references: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Both in the references' SDs, or a few outlying dimensions would decide every cosine."""
    scaler = StandardScaler().fit(references)
    return scaler.transform(references), scaler.transform(others)


@dataclass(frozen=True)
class References:
    """Each word's reference uses. `words` number them from 0, and each word needs two or more.

    Every figure is a mean over pairs of uses, so its expected value does not depend on how many
    references a word has. The cosine with their centroid would rise with their number.
    """

    directions: Floats  # (use, dimension), of length 1
    words: Codes
    sums: Floats  # (word, dimension)
    sizes: Codes

    @classmethod
    def of(cls, vectors: Floats, words: Codes) -> Self:
        return cls._grouped(normalize(vectors), words)

    def shuffled(self, rng: np.random.Generator) -> Self:
        """The same uses, dealt out to the words at random."""
        return self._grouped(self.directions, rng.permutation(self.words))

    def excess(self, directions: Floats, words: Codes) -> Floats:
        """Each use's mean cosine with its word's references, less theirs with each other.

        It is zero, on average, for a use that is like any other, however much the word varies.
        `directions` have length 1.
        """
        sizes = self.sizes
        among = ((self.sums**2).sum(axis=1) - sizes) / (sizes * (sizes - 1))
        cosines = np.einsum("ij,ij->i", directions, self.sums[words]) / sizes[words]
        return np.asarray(cosines - among[words])

    def accuracy(self) -> float:
        """How often a reference is nearer to the rest of its word's than to another word's."""
        totals = self.directions @ self.sums.T
        rows, sizes = np.arange(len(totals)), self.sizes
        same_word = (totals[rows, self.words] - 1) / (sizes[self.words] - 1)
        is_nearer = same_word[:, None] > totals / sizes
        is_nearer[rows, self.words] = False
        return float(is_nearer.sum() / (len(totals) * (len(sizes) - 1)))

    @classmethod
    def _grouped(cls, directions: Floats, words: Codes) -> Self:
        ones = np.ones(len(words), directions.dtype)
        membership = sparse.csr_array((ones, (words, np.arange(len(words)))))
        return cls(directions, words, membership @ directions, np.bincount(words))
