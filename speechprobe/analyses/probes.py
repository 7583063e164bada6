"""The linear probe, and the controls that vary how it is trained."""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from speechprobe.analyses.logistic import fit_logistic_batch
from speechprobe.engine.activations import Activations

MAX_ITERATIONS = 1_000
REPEATS = 10  # of the shuffled and resampled probes that are scored and fitted in full
REPLICATES = {"shuffled": 399, "resampled": 99, "dimensions": 39}  # for the verdict

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Examples:
    vectors: Floats
    labels: NDArray[np.bool_]


@dataclass(frozen=True)
class Probe:
    """Scaling and any projection are folded into the weights."""

    weights: Floats
    bias: float
    converged: bool

    def logits(self, vectors: Floats) -> Floats:
        return vectors @ self.weights + self.bias

    def accuracy(self, examples: Examples) -> float:
        return float(np.mean((self.logits(examples.vectors) > 0) == examples.labels))


@dataclass(frozen=True)
class TrainedProbe:
    control: str | None
    seed: int
    probe: Probe
    accuracy: float


def fit_probe(training: Examples, projection: Floats | None = None) -> Probe:
    scaler = StandardScaler()
    features = scaler.fit_transform(training.vectors.astype(np.float64))
    classifier = LogisticRegression(C=1.0, max_iter=MAX_ITERATIONS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # recorded as `converged`
        classifier.fit(features if projection is None else features @ projection, training.labels)
    coefficients = classifier.coef_[0] if projection is None else projection @ classifier.coef_[0]
    weights = coefficients / scaler.scale_
    bias = float(classifier.intercept_[0] - scaler.mean_ @ weights)
    return Probe(weights, bias, bool(classifier.n_iter_[0] < MAX_ITERATIONS))


def random_projection(dimensions: int, width: int, seed: int) -> Floats:
    """Orthonormal columns, the same for every model and layer of one width."""
    gaussian = np.random.default_rng(seed).standard_normal((dimensions, min(width, dimensions)))
    return np.linalg.qr(gaussian)[0]


def train_probes(
    training: Examples,
    validation: Examples,
    controls: Collection[str],
    seed: int,
    width: int,
    is_last_layer: bool,
) -> Iterator[TrainedProbe]:
    """One layer's probe, then those of each control that needs only the same vectors."""

    def trained(
        control: str | None, probe_seed: int, probe: Probe, scored_on: Examples = validation
    ) -> TrainedProbe:
        return TrainedProbe(control, probe_seed, probe, probe.accuracy(scored_on))

    yield trained(None, seed, fit_probe(training))
    if "dimensions" in controls:
        projection = random_projection(training.vectors.shape[1], width, seed)
        yield trained("dimensions", seed, fit_probe(training, projection))
    if "shuffled" in controls:
        for repeat in range(seed, seed + (REPEATS if is_last_layer else 1)):
            # Validation is shuffled too: the positives cluster, and would all fall on one side.
            rng = np.random.default_rng(repeat)
            fitted, scored = (
                Examples(e.vectors, rng.permutation(e.labels)) for e in (training, validation)
            )
            yield trained("shuffled", repeat, fit_probe(fitted), scored)
    if "resampled" in controls and is_last_layer:
        for repeat in range(seed, seed + REPEATS):
            yield trained("resampled", repeat, fit_probe(_bootstrap(training, repeat)))


def replicate_probe(training: Examples, control: str, seed: int, width: int) -> list[Probe]:
    """Enough probes of one control to test against. No two seeds share a replicate."""
    rng, count, labels = np.random.default_rng([seed, 1]), REPLICATES[control], training.labels
    if control == "dimensions":
        dimensions = training.vectors.shape[1]
        seeds = rng.integers(2**63, size=count if dimensions > width else 0)
        return [fit_probe(training, random_projection(dimensions, width, s)) for s in seeds]
    scaler = StandardScaler()
    features = scaler.fit_transform(training.vectors.astype(np.float64))
    if control == "shuffled":
        shuffles = np.column_stack([rng.permutation(labels) for _ in range(count)])
        coefficients, intercepts = fit_logistic_batch(features, shuffles)
    else:
        draws = [np.bincount(_redraw(labels, rng), minlength=len(labels)) for _ in range(count)]
        coefficients, intercepts = fit_logistic_batch(
            features, labels[:, None], np.transpose(draws)
        )
    weights = coefficients.T / scaler.scale_
    biases = intercepts - weights @ scaler.mean_
    return [Probe(row, float(bias), True) for row, bias in zip(weights, biases, strict=True)]


def _bootstrap(examples: Examples, seed: int) -> Examples:
    rows = _redraw(examples.labels, np.random.default_rng(seed))
    return Examples(examples.vectors[rows], examples.labels[rows])


def _redraw(labels: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.intp]:
    """Rows drawn with replacement, as many of each class as there were."""
    classes = [np.flatnonzero(labels == label) for label in (True, False)]
    return np.concatenate([rng.choice(members, len(members)) for members in classes])


def apply_probes(probes: Collection[Probe], activations: Activations, layer: int) -> Floats:
    """(probe, unit): each probe's logits at one layer, whose vectors are never all in memory."""
    logits = np.empty((len(probes), len(activations)))
    weights = np.stack([probe.weights for probe in probes])
    biases = np.array([[probe.bias] for probe in probes])
    for rows, vectors in activations.stream(layer):
        logits[:, rows] = weights @ vectors.T + biases
    return logits
