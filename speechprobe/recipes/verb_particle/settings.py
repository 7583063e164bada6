"""Every choice in a verb + particle study."""

from typing import Annotated, Any, Literal

from pydantic import Field

from corpora.language.particles import PLACEBOS
from corpora.language.tagger import DEFAULT_TAGGERS
from speechprobe.settings import (
    NAMED_COUNTS,
    About,
    AnnotationSettings,
    CorpusSettings,
    FamilyChoice,
    Folded,
    Listed,
    MachineSettings,
    ModelChoice,
    ModelSettings,
    Names,
    Positive,
    ReadingSettings,
    RunSettings,
    Settings,
    ShardSettings,
    TwinSettings,
    UnitSourceSettings,
)

Experiment = Literal["standalone", "subword"]
Control = Literal[
    "none", "untrained", "shuffled", "permuted", "resampled", "dimensions", "acoustic", "placebo"
]
Prior = Literal["scaled", "paper"]
Word = Annotated[str, Folded, Field(pattern=r"^[a-z]+$")]

CHEAP_CONTROLS = ("shuffled", "permuted", "resampled", "dimensions", "acoustic", "placebo")
_ONE_WORD = "give one word, in letters"


class ItemSettings(Settings):
    panel = "Items"

    target: Annotated[Word, About("WORD", "The word that follows the verb.", advice=_ONE_WORD)] = (
        "up"
    )
    standalone: Annotated[
        Literal["preposition", "any"],
        Folded,
        About("RULE", "Positives: a preposition, or any use that is not after a verb."),
    ] = "preposition"
    experiment: Annotated[
        list[Annotated[Experiment, Folded]],
        Listed,
        About("NAME", "standalone or subword. Default: both in text, the first in speech."),
    ] = []
    min_per_phrase: Annotated[
        Positive | None,
        About("N", "Fewest items of a test phrase. Default: 5 in speech, 20 in text."),
    ] = None
    max_per_phrase: Annotated[Positive, About("N", "Most items of a test phrase.")] = 20
    positives: Annotated[
        int, Field(ge=10), About("N", "Most positives for training, and for validation.")
    ] = 1_000
    pick: Annotated[
        Literal["random", "first"], Folded, About("RULE", "A phrase's items: random or first.")
    ] = "random"
    items: Annotated[
        str | None,
        About("FILE", "Your stimuli, to keep out of training and to score.", path_unless=()),
    ] = None
    all: Annotated[bool, About("", "Align every segment, not only the sample's.")] = False

    def experiments(self, is_speech: bool) -> list[Experiment]:
        default: list[Experiment] = ["standalone"] if is_speech else ["standalone", "subword"]
        return list(dict.fromkeys(self.experiment)) or default

    def fewest_per_phrase(self, is_speech: bool) -> int:
        return self.min_per_phrase or (5 if is_speech else 20)


class ControlSettings(TwinSettings):
    control: Annotated[
        list[Annotated[Control, Folded]],
        Listed,
        About("NAME", "Add untrained to the default controls, or drop those with none."),
    ] = []
    placebo: Annotated[
        list[Word],
        Listed,
        About(
            "WORD", "Probed after verbs as the target is. Default: the, a, his.", advice=_ONE_WORD
        ),
    ] = list(PLACEBOS)
    projection_width: Annotated[Positive, About("N", "Width of the dimensions control.")] = 128
    boundary_analysis: Annotated[
        bool, About("", "Refit under shifted and jittered boundaries and other pooling.")
    ] = False

    @property
    def controls(self) -> frozenset[str]:
        """The cheap controls run unless `none` is among those named."""
        named = frozenset(self.control)
        return named - {"none"} if "none" in named else named | set(CHEAP_CONTROLS)


class StatisticsSettings(Settings):
    """These change no item and no logit."""

    panel = "Statistics"

    logits: Annotated[
        str | None,
        About("FILE", "A table of logits to analyse in place of a corpus.", path_unless=()),
    ] = None
    counts: Annotated[
        str | None,
        About(
            "SOURCE",
            "A counts file, a corpus, 'corpus', 'packaged', or infini-gram and :INDEX.",
            path_unless=NAMED_COUNTS,
        ),
    ] = None
    second_counts: Annotated[
        str | None,
        About(
            "SOURCE",
            "Other counts to check the verdict with, or 'none'. Default: the packaged table.",
            path_unless=(*NAMED_COUNTS, "none"),
        ),
    ] = None
    infini_gram_url: Annotated[str, About(None, "Where infini-gram is served.")] = (
        "https://api.infini-gram.io/"
    )
    formula: Annotated[Names, About("FORMULA", "Fitted beside the paper's.")] = []
    family: FamilyChoice = None
    prior: Annotated[
        Prior, Folded, About("NAME", "On slopes: scaled to the logit's SD, or the paper's SD of 1.")
    ] = "scaled"
    save_draws: Annotated[
        bool, About("", "Save the last layer's posterior draws for ArviZ.", remembered=False)
    ] = False


class StudySettings(
    RunSettings,
    CorpusSettings,
    ItemSettings,
    AnnotationSettings,
    ModelSettings,
    ReadingSettings,
    ControlSettings,
    StatisticsSettings,
    MachineSettings,
    ShardSettings,
):
    @property
    def placebo_words(self) -> list[str]:
        words = self.placebo if "placebo" in self.controls else []
        return [word for word in dict.fromkeys(words) if word != self.target]

    def behind_logits(self) -> dict[str, Any]:
        """The settings that items and logits depend on."""
        others = {*StatisticsSettings.model_fields, "phones", "check_language"}
        values = {k: v for k, v in self.remembered().items() if k not in others}
        values["tagger"] = self.tagger or DEFAULT_TAGGERS.get(self.language)
        columns = self.chosen_columns if self.items else self.read_options().columns
        values["column"] = sorted(map("=".join, columns.items()))
        return values | {"model": [{**model, "counts": None} for model in values["model"]]}


class CountSettings(CorpusSettings):
    panel = "Counts"

    out: Annotated[str | None, About("FILE", "The CSV file to write.")] = None
    target: Annotated[
        list[Word],
        Listed,
        About("WORD", "The word that follows the verb. Default: up.", advice=_ONE_WORD),
    ] = ["up"]


class ProbeChoice(Settings):
    panel = "Probes"

    probe: Annotated[
        str | None, About("RUN", "A study's run folder, or its probes.json.", path_unless=())
    ] = None
    out: Annotated[str | None, About("DIR", "The folder to write. Default: one under runs/.")] = (
        None
    )
    component: Annotated[
        list[Annotated[str, Folded]], Listed, About("NAME", "Default: all that were probed.")
    ] = []
    model: Annotated[
        list[ModelChoice], Listed, About("PATH", "Where a local model of the probes lies now.")
    ] = []
    trust_remote_code: Annotated[bool, ModelSettings.about()["trust_remote_code"]] = False


class ApplySettings(ProbeChoice, UnitSourceSettings, MachineSettings):
    """How the model is read is no choice here: it is read as the probes were trained."""
