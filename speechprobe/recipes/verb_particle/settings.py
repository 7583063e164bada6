"""Every choice in a study of verb + particle, or of another pattern."""

from typing import Annotated, Any, Literal

from pydantic import Field

from corpora.errors import InputError
from corpora.language.names import ENGLISH, language_name
from corpora.language.particles import placebos_of
from corpora.language.tagger import DEFAULT_TAGGERS
from corpora.units.patterns import Pattern
from speechprobe.recipes.verb_particle.construction import (
    is_particle,
    is_verb_and_word,
    parse_pattern,
    wording_of,
)
from speechprobe.settings.declaring import (
    About,
    Folded,
    FoldedNames,
    Listed,
    Names,
    PatternText,
    Positive,
    Settings,
    Word,
)
from speechprobe.settings.groups import (
    NAMED_COUNTS,
    AnnotationSettings,
    CorpusSettings,
    FamilyChoice,
    MachineSettings,
    ModelChoice,
    ModelSettings,
    ReadingSettings,
    RunSettings,
    ShardSettings,
    TwinSettings,
    UnitSourceSettings,
)

Experiment = Literal["standalone", "subword"]
Control = Literal[
    "none", "untrained", "shuffled", "permuted", "resampled", "dimensions", "acoustic", "placebo"
]
Prior = Literal["scaled", "paper"]

CHEAP_CONTROLS = ("shuffled", "permuted", "resampled", "dimensions", "acoustic", "placebo")
DEFAULT_TARGET = "up"
_ONE_WORD = "give one word, in letters"


class ItemSettings(Settings):
    panel = "Items"

    pattern: Annotated[
        PatternText,
        About("PATTERN", 'The construction, such as "NOUN and [NOUN]". Default: "VERB [up]".'),
    ] = None
    target: Annotated[Word, About("WORD", "The word that follows the verb.", advice=_ONE_WORD)] = (
        DEFAULT_TARGET
    )
    standalone: Annotated[
        Literal["preposition", "any"] | None,
        Folded,
        About("RULE", "Positives: a preposition (the default for particles), or any other use."),
    ] = None
    experiment: Annotated[
        list[Annotated[Experiment, Folded]],
        Listed,
        About("NAME", "standalone or subword. Default: both in text, the first in speech."),
    ] = []
    min_per_phrase: Annotated[
        Positive | None,
        About("N", "Fewest items of a test phrase. Default: 5 in speech, 20 in text."),
    ] = None
    max_per_phrase: Annotated[
        Positive | None,
        About(
            "N", "Most items of a test phrase. Default: 20, or 1000 if the pattern is one phrase."
        ),
    ] = None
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
    all: Annotated[bool, About("", "Align every segment, not only those of the study's items.")] = (
        False
    )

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
            "WORD",
            "Probed in the target's place. Default in English: the, a, his.",
            advice=_ONE_WORD,
        ),
    ] = []
    projection_width: Annotated[Positive, About("N", "Width of the dimensions control.")] = 128
    boundary_analysis: Annotated[
        bool, About("", "Refit under shifted and jittered boundaries and other pooling.")
    ] = False

    @property
    def controls(self) -> frozenset[str]:
        """The cheap controls run unless `none` is among those named."""
        named = frozenset(self.control)
        return named - {"none"} if "none" in named else named | set(CHEAP_CONTROLS)


class ProfileSettings(Settings):
    panel = "Layers"

    layer_profile: Annotated[
        bool | None,
        About("", "Also show what each encoder layer holds. On by default only for the sample."),
    ] = None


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
    ProfileSettings,
    StatisticsSettings,
    MachineSettings,
    ShardSettings,
):
    @property
    def construction(self) -> Pattern:
        """What is studied: `pattern`, or else a verb and then `target`."""
        pattern = parse_pattern(self.pattern or f"VERB [{self.target}]", self.language)
        if self.target not in (DEFAULT_TARGET, pattern.word):
            raise InputError(
                f"The pattern {pattern} does not read the target '{self.target}'. Leave out"
                " --target, or clear a remembered one with --forget target."
            )
        return pattern

    @property
    def kind_of_positives(self) -> Literal["preposition", "any"]:
        pattern = self.construction
        is_scarce = is_verb_and_word(pattern) or is_particle(pattern)
        return self.standalone or ("preposition" if is_scarce else "any")

    @property
    def most_per_phrase(self) -> int:
        return self.max_per_phrase or (1_000 if self.construction.is_one_phrase else 20)

    def experiments(self, is_speech: bool) -> list[Experiment]:
        has_both = not is_speech and is_verb_and_word(self.construction)
        default: list[Experiment] = ["standalone", "subword"] if has_both else ["standalone"]
        return list(dict.fromkeys(self.experiment)) or default

    @property
    def controls(self) -> frozenset[str]:
        """Those of the chosen controls that have a meaning for the pattern."""
        return super().controls - wording_of(self.construction).meaningless.keys()

    @property
    def placebo_words(self) -> list[str]:
        chosen = self.placebo or placebos_of(self.language)
        words = chosen if "placebo" in self.controls else []
        return [word for word in dict.fromkeys(words) if word != self.construction.word]

    def behind_logits(self) -> dict[str, Any]:
        """The settings that items and logits depend on."""
        others = {*StatisticsSettings.model_fields, "phones", "check_language", "layer_profile"}
        values = {k: v for k, v in self.remembered().items() if k not in others}
        values["tagger"] = self.tagger or DEFAULT_TAGGERS.get(self.language)
        columns = self.chosen_columns if self.items else self.read_options().columns
        values |= {
            "pattern": str(self.construction),
            "target": DEFAULT_TARGET,
            "placebo": self.placebo_words,
        }
        values |= {"standalone": self.kind_of_positives, "max_per_phrase": self.most_per_phrase}
        values["column"] = sorted(map("=".join, columns.items()))
        return values | {"model": [{**model, "counts": None} for model in values["model"]]}


class CountSettings(CorpusSettings):
    panel = "Counts"

    out: Annotated[str | None, About("FILE", "The CSV file to write.")] = None
    pattern: Annotated[
        str | None, About("PATTERN", 'The construction to count. Default: "VERB [up]".')
    ] = None
    target: Annotated[
        list[Word],
        Listed,
        About("WORD", "A word to put in the pattern's brackets.", advice=_ONE_WORD),
    ] = []

    @property
    def constructions(self) -> list[Pattern]:
        require_a_pattern(self.language, bool(self.pattern or self.target))
        pattern = parse_pattern(self.pattern or f"VERB [{DEFAULT_TARGET}]", self.language)
        if pattern.tokens:
            raise InputError(
                "`count` counts without tags, so it takes no spaCy pattern. Give the corpus itself"
                ' to the study\'s --counts, or a pattern such as "VERB PRON [up]".'
            )
        if self.target and not (pattern.word and len(pattern.read) == 1):
            raise InputError(f"--target replaces one word in brackets, and {pattern} has none.")
        words = [pattern.word] * bool(self.pattern and pattern.word) + self.target
        return (
            [pattern.reading(str(word)) for word in dict.fromkeys(words)]
            if self.target
            else [pattern]
        )


def require_a_pattern(language: str, is_given: bool) -> None:
    if language != ENGLISH and not is_given:
        raise InputError(
            f"The default, verb + '{DEFAULT_TARGET}', is English. Say what to study in"
            f' {language_name(language)} with --pattern, as in "VERB [auf]" or "ADJ [NOUN]".'
        )


class ProbeChoice(Settings):
    panel = "Probes"

    probe: Annotated[
        str | None, About("RUN", "A study's run folder, or its probes.json.", path_unless=())
    ] = None
    out: Annotated[str | None, About("DIR", "The folder to write. Default: one under runs/.")] = (
        None
    )
    component: Annotated[FoldedNames, About("NAME", "Default: all that were probed.")] = []
    model: Annotated[
        list[ModelChoice], Listed, About("PATH", "Where a local model of the probes lies now.")
    ] = []
    trust_remote_code: Annotated[bool, ModelSettings.about()["trust_remote_code"]] = False


class ApplySettings(ProbeChoice, UnitSourceSettings, MachineSettings):
    """How the model is read is no choice here: it is read as the probes were trained."""
