"""A methods paragraph, written from what the run really did."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from corpora.language.names import ENGLISH
from speechprobe import __version__
from speechprobe.analyses.probes import REPLICATES
from speechprobe.engine.timing.aligners import choose_model, names_times
from speechprobe.keys import short_revision
from speechprobe.recipes.verb_particle.construction import Wording
from speechprobe.recipes.verb_particle.report.methods.items import describe_items
from speechprobe.recipes.verb_particle.results import KeptSample, Result
from speechprobe.recipes.verb_particle.settings import StudySettings
from speechprobe.recipes.verb_particle.statistics.fits import Tables
from speechprobe.recipes.verb_particle.statistics.joining import Logits
from speechprobe.recipes.verb_particle.verdict.slopes import ONE_OPENING
from speechprobe.stats.permutation import PERMUTATIONS

_CR2 = "CR2, with Satterthwaite's degrees of freedom; Bell and McCaffrey, 2002"
_WAV2VEC2 = "wav2vec2-base-960h (Baevski et al., 2020)"
_PROBE = (
    "At each layer, a logistic regression (L2, C = 1, standardised features) was trained to tell"
    " positives from negatives, and its decision function on the test items was the outcome."
)
_SIMILARITY = (
    "At each layer, every dimension was standardised on the references. The outcome, which the"
    " formulas call logit, was 100 times a test item's mean cosine with its word's references, less"
    " their mean cosine with each other."
)
_ONE_PHRASE = (
    "At each layer we took the mean logit in the phrase less the mean elsewhere, with errors"
    f" clustered by recording or document, or by segment if there were few ({_CR2}). The interval"
    " does not include retraining the probe."
)
_PRIORS = {"paper": "Normal(0, 1) priors", "scaled": "normal priors as wide as the outcome's SD"}
_LETTER_EDGES = "with edges at set distances from each word's first and last letter"
_ALIGNERS = {
    "ctc": (
        f"by CTC forced alignment with {_WAV2VEC2}, allowing for unwritten speech and"
        " unspoken words, with edges placed by speechprobe's phone model; a word was used only if"
        " its time was more likely right than wrong"
    ),
    "whisperx": f"with WhisperX (Bain et al., 2023) and {_WAV2VEC2}",
    "letters": "by CTC forced alignment with {model}, {edges}",
    "romanised": (
        "by CTC forced alignment of romanised text (uroman; Hermjakob et al., 2018) with"
        f" {_WAV2VEC2}, a model trained on English alone, {{edges}}"
    ),
}

_WINDOWS = {
    "pad": "",
    "fast": ", with the padding to 30 s estimated and not computed (--window fast)",
    "trim": ", with the audio trimmed and not padded to 30 s",
}


def write_methods(
    settings: StudySettings,
    wording: Wording,
    tables: Tables,
    logits: Logits | None,
    commit: str | None = None,
) -> str:
    """`commit` is that of a corpus on the hub."""
    if logits is None:
        sentences = [f"Logits and counts were read from {Path(str(settings.logits)).name}."]
    else:
        sentences = [
            *describe_items(settings, logits.sample, commit),
            *_word_times(settings, logits.sample),
            *_vectors(logits.results),
            _PROBE if wording.has_probe else _SIMILARITY,
            *(() if wording.is_one_phrase else _counts(logits)),
        ]
    results = logits.results if logits else ()
    statistics = (
        [_ONE_PHRASE] if wording.is_one_phrase else _statistics(settings, wording, tables, results)
    )
    version = f"All was computed with speechprobe {__version__} and seed {settings.seed}."
    design = "The design is after Houghton et al. (2026)."
    return " ".join([design, *sentences, *statistics, version])


def _word_times(settings: StudySettings, sample: KeptSample) -> Iterator[str]:
    if sample.is_speech:
        yield describe_word_times(settings.aligner, sample, settings.language)


def describe_word_times(aligner: str, sample: KeptSample, language: str = ENGLISH) -> str:
    imported, path = sample.imported_items, Path(aligner)
    # A folder that is gone, and gave no item its times, held a model.
    is_named = not names_times(aligner) or (imported == 0 and not path.exists())
    taken = f"imported from {'the corpus' if is_named else path.name}"
    if imported == len(sample.items) or (imported is None and not is_named):
        return f"Word times were {taken}."
    way, model = choose_model(aligner if is_named else "ctc", language)
    found = _ALIGNERS[way].format(
        model=path.name if Path(model).is_absolute() else model, edges=_LETTER_EDGES
    )
    if not imported:
        return f"Word times were found {found}."
    return f"Word times were {taken} for {imported:,} items, and for the others found {found}."


def _vectors(results: Sequence[Result]) -> Iterator[str]:
    main = [result for result in results if result.key.is_main]
    for model in dict.fromkeys(result.key.model for result in main):
        of_model = [result for result in main if result.key.model == model]
        revisions = list(dict.fromkeys(short_revision(result.key.revision) for result in of_model))
        which = f"revision {revisions[0]}" if len(revisions) == 1 else f"{len(revisions)} revisions"
        yield f"We read every layer of {model} ({which}): {_joined(map(_reading, of_model))}."


def _reading(result: Result) -> str:
    method = result.method
    if result.key.component == "text":
        return f"the state at the word's last token, in {method.dtype}"
    manner = f"{_WINDOWS[method.window]}, in {method.dtype}"
    if result.key.component == "decoder":
        text = (
            "the full prompt and the cased transcript"
            if method.decoder_input == "full"
            else "a bare lower-case transcript"
        )
        return f"the decoder at the word's last token, given {text}{manner}"
    return f"the encoder averaged over the word's frames{manner}"


def _counts(logits: Logits) -> Iterator[str]:
    sources: dict[str, list[str]] = {}
    for model, counts in logits.counts.items():
        sources.setdefault(counts.description, []).append(model)
    for description, models in sources.items():
        whose = f" for {_joined(Path(model).name for model in models)}" if len(sources) > 1 else ""
        credit = " (Liu et al., 2024)" * description.startswith("infini-gram")
        yield f"Counts{whose} came from {description}{credit}."


def _statistics(
    settings: StudySettings, wording: Wording, tables: Tables, results: Sequence[Result]
) -> Iterator[str]:
    yield wording.fill(
        "Frequency is the log count of the phrase, and predictability the log odds that its {lead}"
        " is followed by the rest of it."
    )
    fitted = tables.get("effects", pd.DataFrame(columns=["method"]))
    if len(others := fitted[fitted["method"] != "Bayesian"]):
        yield (
            f"We fitted {_joined(others['formula'])} by maximum likelihood, with z-scored numeric"
            " predictors: REML with Satterthwaite's degrees of freedom for a Gaussian outcome, and"
            " the Laplace approximation with Wald intervals for a binomial one (after Bates et al.,"
            " 2015, and Kuznetsova et al., 2017)."
        )
    if len(effects := fitted[fitted["method"] == "Bayesian"]):
        yield (
            f"We fitted {_joined(effects['formula'])} as Bayesian mixed models, with z-scored"
            f" numeric predictors, {_PRIORS[settings.prior]} on slopes, and otherwise the default"
            f" priors of brms (Bürkner, 2017). The largest R-hat was {effects['rhat'].max():.3f},"
            f" and the smallest effective sample size {effects['ess'].min():,.0f}."
        )
    if "verdicts" in tables:
        yield from _verdict(tables["verdicts"], wording)
    if "smooths" in tables:
        yield (
            "Across layers, we fitted logit ~ te(x, layer) + s(phrase, bs = “re”) by REML for each"
            " predictor (Wood, 2017)."
        )
    if controls := list(_controls(tables, results, wording)):
        yield f"The controls were {_joined(controls)}."


def _verdict(verdicts: pd.DataFrame, wording: Wording) -> Iterator[str]:
    sizes = verdicts.groupby(["items", "phrases", "lemmas", "items_lost"], sort=False)["model"]
    samples = [
        f"{items:,} tokens of {phrases:,} phrases and {lemmas:,} {wording.cluster}s, after"
        f" {lost:,} tokens without usable counts were left out"
        + (f" ({', '.join(Path(m).name for m in models.unique())})" if len(sizes) > 1 else "")
        for (items, phrases, lemmas, lost), models in sizes
    ]
    yield f"The models were fitted to {_joined(samples)}."
    counts = " or ".join(str(count) for count in verdicts["retrainings"].unique() if count)
    widened = f", widened by the variance between {counts} probes retrained on bootstrap samples"
    yield (
        "Conclusions rest on the last layer's REML slopes, with errors clustered by"
        f" {wording.cluster}{' lemma' * (wording.cluster == 'verb')} ({_CR2})"
        f"{widened if counts else ''}."
    )
    if ONE_OPENING in set(verdicts["reason"]):
        yield f"They are slopes of frequency alone, since {ONE_OPENING}."
    else:
        yield f"A claim also needed an effect with the {wording.lead}'s other uses held fixed."


def _controls(tables: Tables, results: Sequence[Result], wording: Wording) -> Iterator[str]:
    """Only those that were counted."""
    if "checks" not in tables:
        return
    counted = tables["checks"].dropna(subset="passed")
    names = {check: list(rows["name"].unique()) for check, rows in counted.groupby("check")}
    if "placebo" in names:
        yield f"placebo words, each with its own probe ({', '.join(names['placebo'])})"
    for result in results:
        revision, width = result.method.untrained_revision, result.method.projection_width
        if result.key.control == "untrained" and "untrained" in names:
            fresh = "the same architecture with fresh weights"
            yield f"the untrained revision {revision}" if revision else fresh
        if result.key.is_main and "shuffled" in names:
            sets = "" if wording.has_probe else "sets of "
            yield f"{REPLICATES['shuffled']} {sets}{wording.shuffled}"
        if result.key.is_main and "dimensions" in names:
            yield f"random projection to {width} dimensions"
    if "acoustic" in names:
        yield f"{'a probe' if wording.has_probe else 'similarity'} on log-mel frames"
    if "permuted" in names:
        flips = f"{PERMUTATIONS:,} sign flips of each cluster's residuals"
        yield f"a permutation test with {flips} (Winkler et al., 2014)"
    yield from (f"a refit with counts from {source}" for source in names.get("counts", ()))


def _joined(parts: Iterable[str]) -> str:
    *others, last = dict.fromkeys(parts)
    return f"{'; '.join(others)}; and {last}" if others else last
