"""A methods paragraph, written from what the run really did."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from corpora.items import phrases_of, tally
from speechprobe import __version__
from speechprobe.backend.probe import REPEATS
from speechprobe.stats.permutation import PERMUTATIONS
from speechprobe.study.aligning import Study
from speechprobe.study.analyzing import Analysis
from speechprobe.study.results import Result
from speechprobe.study.run import Run

_ALIGNERS = {
    "ctc": (
        "by CTC forced alignment with wav2vec2-base-960h, with word edges placed by speechprobe's"
        " boundary model"
    ),
    "whisperx": "with WhisperX and wav2vec2-base-960h",
}


def write_methods(run: Run, study: Study | None, analysis: Analysis) -> str:
    if study is None:
        sentences = [f"Logits and counts were read from {Path(str(run.settings.logits)).name}."]
    else:
        sentences = [*_items(run, study), *_vectors(analysis.results), *_counts(analysis)]
    return " ".join([*sentences, *_statistics(run, analysis)])


def _items(run: Run, study: Study) -> Iterator[str]:
    settings, word = run.settings, run.settings.target
    sizes = tally(study.items)
    part = f", subset {settings.subset}" if settings.subset else ""
    yield (
        f"We read {study.ledgers[0].entered:,} {study.ledgers[0].unit} of"
        f" {Path(str(settings.corpus)).name}{part}, and tagged those with “{word}” using spaCy's"
        f" {Path(settings.tagger).name}."
    )
    order = "at random" if settings.pick == "random" else "in order of id"
    yield (
        f"The test set had {sizes['test', 'phrase']:,} tokens of “{word}” directly after a verb,"
        f" from {len(phrases_of(study.items)):,} phrases with at least"
        f" {run.min_per_phrase} occurrences, and at most {settings.max_per_phrase} of each, chosen"
        f" {order}."
    )
    kind = (
        "prepositions"
        if settings.standalone == "preposition"
        else "any use not directly after a verb"
    )
    yield (
        f"Training and validation had {sizes['train', 'standalone']:,} and"
        f" {sizes['validation', 'standalone']:,} tokens of standalone “{word}” ({kind}), each"
        " paired with another word of its sentence; no sentence was in two splits."
    )
    if sizes["train", "subword"]:
        yield (
            f"The subword experiment added {sizes['train', 'subword']:,} and"
            f" {sizes['validation', 'subword']:,} words containing “{word}”, one of each type."
        )
    if study.timings:
        yield (
            f"Word times were found {_ALIGNERS[settings.aligner]}."
            if settings.aligner in _ALIGNERS
            else (f"Word times were imported from {Path(settings.aligner).name}.")
        )


def _vectors(results: list[Result]) -> Iterator[str]:
    main = [result for result in results if result.key.is_main]
    for model in dict.fromkeys(result.key.model for result in main):
        own = [result for result in main if result.key.model == model]
        revisions = list(dict.fromkeys(result.key.revision[:18] for result in own))
        which = f"revision {revisions[0]}" if len(revisions) == 1 else f"{len(revisions)} revisions"
        name = Path(model).name if Path(model).is_absolute() else model
        yield f"We read every layer of {name} ({which}): {_joined(map(_reading, own))}."
    yield (
        "At each layer, a logistic regression (L2, C = 1, standardised features) was trained to"
        " tell positives from negatives, and its decision function on the test items was the"
        " outcome."
    )


def _reading(result: Result) -> str:
    facts = result.facts
    if result.key.component == "text":
        return f"the state at the word's last token, in {facts['dtype']}"
    if result.key.component == "decoder":
        text = (
            "the full prompt and the cased transcript"
            if facts["decoder_input"] == "full"
            else "a bare lower-case transcript"
        )
        return f"the decoder at the word's last token, given {text}, in {facts['dtype']}"
    trimmed = ", with the audio trimmed and not padded to 30 s" if facts["window"] == "trim" else ""
    return f"the encoder averaged over the word's frames{trimmed}, in {facts['dtype']}"


def _counts(analysis: Analysis) -> Iterator[str]:
    sources = analysis.count_sources
    for description, models in sources.items():
        whose = f" for {_joined(Path(model).name for model in models)}" if len(sources) > 1 else ""
        yield f"Counts{whose} came from {description}."


def _statistics(run: Run, analysis: Analysis) -> Iterator[str]:
    tables = analysis.tables
    yield (
        "Frequency is the log count of the phrase, and predictability the log odds that the verb is"
        " followed by the target."
    )
    if "effects" in tables:
        effects = tables["effects"]
        yield (
            f"We fitted {_joined(effects['formula'])} as Bayesian mixed models, with z-scored"
            " numeric predictors, Normal(0, 1) priors on slopes and brms's default priors"
            f" otherwise (largest R-hat {effects['rhat'].max():.3f}, smallest effective sample size"
            f" {effects['ess'].min():,.0f}). Conclusions rest on the last layer."
        )
    if "smooths" in tables:
        yield (
            "Across layers, we fitted logit ~ te(x, layer) + s(phrase, bs = “re”) by REML for each"
            " predictor."
        )
    if controls := list(_controls(analysis)):
        yield f"The controls were {_joined(controls)}."
    yield f"All was computed with speechprobe {__version__} and seed {run.settings.seed}."


def _controls(analysis: Analysis) -> Iterator[str]:
    for result in analysis.results:
        used, facts = {probe["control"] for probe in result.probes}, result.facts
        if "untrained" in used:
            revision = facts["untrained_revision"]
            yield (
                f"the untrained revision {revision}"
                if revision
                else "the same architecture with fresh weights"
            )
        if "shuffled" in used:
            yield f"{REPEATS} probes on shuffled labels"
        if "resampled" in used:
            yield f"{REPEATS} bootstrap samples of the training set"
        if "dimensions" in used:
            yield f"a random projection to {facts['projection_width']} dimensions"
        if "acoustic" in used:
            yield "a probe on log-mel frames"
    if "permutations" in analysis.tables:
        yield f"{PERMUTATIONS:,} permutations of the counts across phrases"


def _joined(parts: Iterable[str]) -> str:
    *others, last = dict.fromkeys(parts)
    return f"{'; '.join(others)}; and {last}" if others else last
