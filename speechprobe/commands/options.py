"""The flags, in groups that commands share. One that is not given is None, and sets nothing."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Group = dict[str, Any]


def _group(panel: str, **flags: tuple[Any, str, str]) -> Group:
    """Each flag is its type, the name of its value, and its help."""
    return {
        name: Annotated[
            kind | None,
            typer.Option(
                metavar=value or None, help=text, rich_help_panel=panel, show_default=False
            ),
        ]
        for name, (kind, value, text) in flags.items()
    }


STUDY: Group = {
    "study": Annotated[
        Path | None,
        typer.Argument(help="A TOML study file. Flags override it.", show_default=False),
    ],
    **_group(
        "Run",
        out=(str, "DIR", "The run folder. Default: one under runs/."),
        seed=(int, "N", "Seed of every random choice. Default: 0."),
    ),
}
CORPUS = _group(
    "Corpus",
    corpus=(str, "PATH", "A folder, a file, a hub data set, or 'sample'."),
    subset=(str, "NAME", "A GigaSpeech subset, such as XS, or a data set's configuration."),
    split=(str, "NAME", "A split of a hub data set or of Common Voice."),
    text_column=(str, "NAME", "The column that holds the text."),
    tier=(str, "NAME", "The TextGrid tier that holds the words."),
    max_documents=(int, "N", "Read only the first N documents or segments."),
)
ITEMS = _group(
    "Items",
    target=(str, "WORD", "The word that follows the verb. Default: up."),
    standalone=(
        str,
        "RULE",
        "Positives: preposition (default), or any use that is not after a verb.",
    ),
    experiment=(
        list[str],
        "NAME",
        "standalone or subword; repeatable. Default: both in text, the first in speech.",
    ),
    min_per_phrase=(int, "N", "Fewest items of a test phrase. Default: 5 in speech, 20 in text."),
    max_per_phrase=(int, "N", "Most items of a test phrase. Default: 20."),
    positives=(int, "N", "Most positives for training, and for validation. Default: 1000."),
    pick=(str, "RULE", "A phrase's items: random (default) or first."),
    tagger=(str, "NAME", "A spaCy pipeline or its folder. Default: en_core_web_sm."),
    aligner=(str, "NAME", "ctc (default), whisperx, or a path to TextGrids or a CTM file."),
)
MODELS = _group(
    "Models",
    model=(
        list[str],
        "NAME",
        "A hub id, NAME@REVISION, a folder, or an OpenAI name or .pt file; repeatable.",
    ),
    revision=(list[str], "NAME", "Repeat it to sweep over checkpoints."),
    dtype=(str, "TYPE", "float32 (default), float16 or bfloat16."),
    control=(
        list[str],
        "NAME",
        "Add untrained to the default controls, or drop those with none; repeatable.",
    ),
    twins=(int, "N", "Seeds of the untrained control. Default: 3."),
    untrained_revision=(str, "NAME", "A revision such as step0, in place of fresh weights."),
    trust_remote_code=(bool, "", "Let a model run its own code."),
)
PROBES = _group(
    "Models",
    component=(
        list[str],
        "NAME",
        "encoder, decoder or text; repeatable. Default: all that the model has.",
    ),
    window=(str, "RULE", "pad (default) clips to 30 s, or trim them to explore faster."),
    decoder_input=(
        str,
        "RULE",
        "full (default) prompt and cased transcript, or bare as in the paper.",
    ),
    boundary_analysis=(bool, "", "Refit under shifted and jittered boundaries and other pooling."),
    projection_width=(int, "N", "Width of the dimensions control. Default: 128."),
)
STATISTICS = _group(
    "Statistics",
    counts=(
        str,
        "SOURCE",
        "A counts file, a corpus, 'corpus', 'packaged', or infini-gram and :INDEX.",
    ),
    formula=(list[str], "FORMULA", "Fitted beside the paper's; repeatable."),
    save_draws=(bool, "", "Save the last layer's posterior draws for ArviZ."),
)
MACHINE = _group(
    "Machine",
    device=(str, "NAME", "auto (default), cpu, cuda or cuda:N."),
    device_map=(str, "MAP", "auto spreads one language model over GPUs and memory."),
    batch_size=(int, "N", "Clips, or rows of 32 tokens, in a forward pass."),
    scheduler=(str, "ADDRESS", "A Dask scheduler to run the work on."),
)
SHARD = _group("Machine", shard=(str, "I/N", "Do one of N shares of the work, for a job array."))
ALL = _group("Items", all=(bool, "", "Align every segment, not only the sample's."))
DRY_RUN = _group(
    "Run",
    dry_run=(bool, "", "Read only the transcripts, and tell what the run would give and cost."),
)
LOGITS = _group(
    "Statistics", logits=(str, "FILE", "A table of logits to analyse in place of a run's.")
)
RESPONSES = _group(
    "Responses",
    data=(
        list[str],
        "PATH",
        "Human responses: a known data set's folder, or a tidy table; repeatable.",
    ),
    measure=(list[str], "NAME", "Fit only this measure; repeatable."),
    first_scan=(
        float,
        "SECONDS",
        "Natural Stories fMRI: when scan T_1 was taken, from the story's start.",
    ),
    folds=(int, "N", "Folds of whole texts. Default: 5."),
)
COUNT = _group(
    "Counts",
    out=(Path, "FILE", "The CSV file to write."),
    target=(list[str], "WORD", "The word that follows the verb; repeatable. Default: up."),
)
TRAINING = _group(
    "Training",
    out=(str, "DIR", "The folder for checkpoints. The same command resumes there."),
    preset=(str, "NAME", "125m, 350m, 1.3b or tiny."),
    tokens=(int, "N", "Tokens to train on. Default: 20 epochs, or 8M for tiny."),
    tokens_per_step=(int, "N", "Tokens in an optimiser step. Default: the preset's."),
    checkpoint_tokens=(int, "N", "Tokens between checkpoints. Default: 20M, or 1M for tiny."),
    learning_rate=(float, "RATE", "Peak learning rate. Default: the preset's."),
    batch_size=(int, "N", "Most sequences in a forward pass; lower it if memory runs out."),
    device=(str, "NAME", "auto (default) or cpu."),
    seed=(int, "N", "Seed of the weights and the data's order. Default: 0."),
)


def with_flags(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes `**flags` the signature that Typer reads."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        flags = {name: annotation for group in groups for name, annotation in group.items()}
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters = [
            inspect.Parameter(name, kind, default=None, annotation=a) for name, a in flags.items()
        ]
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = flags
        return command

    return decorate
