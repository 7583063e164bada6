"""Gathering a run's analysis, methods and clips for its report."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from speechprobe.backend.keys import Key
from speechprobe.backend.report.evidence import Clip, Evidence
from speechprobe.study.aligning import Study
from speechprobe.study.analyzing import Analysis, tokens_seen
from speechprobe.study.methods import write_methods
from speechprobe.study.publishing import register
from speechprobe.study.run import Run

SYNTHETIC = "The built-in sample is synthetic speech. It shows the workflow and is no evidence."
TRIMMED = (
    "This run used --window trim: the encoder heard each clip without its 30 s of padding. That is"
    " a different measurement from the paper's, meant for exploring."
)
COARSE = (
    "This run used --dtype bfloat16, whose rounding can move a slope by as much as its standard"
    " error. Confirm it in float16 or float32."
)


def gather_evidence(
    run: Run, study: Study | None, analysis: Analysis, outdated: list[Key]
) -> Evidence:
    cautions = [SYNTHETIC] if run.is_sample else []
    if any(result.facts["window"] == "trim" for result in analysis.results):
        cautions.append(TRIMMED)
    if any(result.facts["dtype"] == "bfloat16" for result in analysis.results):
        cautions.append(COARSE)
    if outdated:
        names = ", ".join(
            dict.fromkeys(f"{Path(key.model).name} ({key.component})" for key in outdated)
        )
        cautions.append(
            f"Results for {names} were made from other items and are left out. Probe again to renew"
            " them."
        )
    for model in _unplaced_in_sweep(analysis):
        cautions.append(
            f"Some revisions of {model} do not say how many tokens they have seen, so they are not"
            " drawn against training. Give each its tokens_seen in a study file."
        )
    return Evidence(
        corpus=(
            "the built-in sample"
            if run.is_sample
            else Path(str(run.settings.corpus or run.settings.logits)).name
        ),
        target=f"“{_target_of(run, analysis)}”",
        tables=analysis.tables,
        methods=write_methods(run, study, analysis),
        is_speech=bool(study and study.timings),
        cautions=cautions,
        is_synthetic=run.is_sample,
        tokens_seen=tokens_seen(analysis.results),
    )


def _unplaced_in_sweep(analysis: Analysis) -> list[str]:
    checkpoints = {result.key[:2] for result in analysis.results}
    revisions = Counter(model for model, _ in checkpoints)
    unplaced = checkpoints - tokens_seen(analysis.results).keys()
    return sorted({model for model, _ in unplaced if revisions[model] > 1})


def _target_of(run: Run, analysis: Analysis) -> str:
    """A table of logits says which word it is about through its phrases."""
    if run.settings.logits and "phrases" in analysis.tables:
        endings = {phrase.split()[-1] for phrase in analysis.tables["phrases"]["phrase"]}
        return endings.pop() if len(endings) == 1 else run.settings.target
    return run.settings.target


def write_report(run: Run, study: Study | None, evidence: Evidence) -> Path:
    # Plotting takes a second to import, which the other steps need not pay.
    from speechprobe.backend.report.study import write_study_report

    if study and study.timings:
        evidence = replace(evidence, clips=_write_clips(run, study, evidence))
    folder = run.folder.path
    written = write_study_report(evidence, folder)
    clips = [
        folder / name for clip in evidence.clips.values() for name in (clip.audio, clip.spectrogram)
    ]
    register(folder, written + clips)
    return folder / "report.html"


def _write_clips(run: Run, study: Study, evidence: Evidence) -> dict[tuple[Key, str], Clip]:
    """For each phrase that the report shows, the item whose logit is nearest the phrase's mean."""
    from speechprobe.backend.report.clips import write_clip
    from speechprobe.backend.report.study import extreme_phrases

    clips = {}
    for key in evidence.featured:
        for phrases in extreme_phrases(evidence.table("phrases", key)).values():
            logits = evidence.table("views", key).set_index("item")["logit"]
            for phrase, mean in zip(phrases["phrase"], phrases["logit"], strict=True):
                own = {
                    item.id: item
                    for item in study.items
                    if item.phrase == phrase and item.id in logits
                }
                item = own[str((logits[list(own)] - mean).abs().idxmin())]
                word = study.time_of(item)
                assert word
                clips[key, phrase] = write_clip(
                    item.segment, word, study.timings[item.segment.id].words, run.folder.path
                )
    return clips
