"""Training with transformers' Trainer, with checkpoints by tokens and safe resumption."""

import json
import math
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import (
    OPTForCausalLM,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

from corpora.errors import InputError
from corpora.io.files import write_text
from textprobe.checkpoints import checkpoint_path
from textprobe.training.loss import next_token_loss
from textprobe.training.packing import Sequences
from textprobe.training.presets import WARM_UP_SHARE, Preset

_WHOLE = "whole"  # marks a resume folder that was written to the end
_TOKENS_IN_A_PASS = {"cpu": 2_048, "cuda": 8_192}
_LOSS_POINTS = 200

History = list[dict[str, float]]


@dataclass(frozen=True)
class Schedule:
    preset: Preset
    steps: int

    @property
    def sequences_per_step(self) -> int:
        return self.preset.tokens_per_step // self.preset.context

    def saves_at(self, step: int) -> bool:
        """The first step at or past each multiple of the interval, and the last."""
        tokens, interval = step * self.preset.tokens_per_step, self.preset.checkpoint_tokens
        return (
            step == self.steps
            or tokens // interval > (tokens - self.preset.tokens_per_step) // interval
        )

    @property
    def parameters(self) -> int:
        with torch.device("meta"):
            return int(OPTForCausalLM(self.preset.config()).num_parameters())

    @property
    def checkpoints(self) -> int:
        return sum(map(self.saves_at, range(self.steps + 1)))

    @property
    def disk_bytes(self) -> int:
        """Each checkpoint, and for a moment two sets of weights with Adam's two moments."""
        return 4 * self.parameters * (self.checkpoints + 2 * 3)


def is_main_process() -> bool:
    return int(os.environ.get("RANK", "0")) == 0


def train(
    schedule: Schedule,
    data: tuple[Sequences, Sequences],
    tokenizer: Any,
    folder: Path,
    seed: int,
    use_cpu: bool,
    batch_size: int | None,
    report: Callable[[int, History], None],
) -> History:
    """`report` is called after each step, with its number and the losses so far."""
    resume = folder / "resume"
    arguments = _arguments(
        schedule, resume, seed, use_cpu or not torch.cuda.is_available(), batch_size
    )
    set_seed(seed)
    trainer = _Trainer(
        model=OPTForCausalLM(schedule.preset.config()),
        args=arguments,
        train_dataset=data[0],
        eval_dataset=data[1],
        callbacks=[_Checkpoints(schedule, tokenizer, folder, report)],
    )
    trainer.model_accepts_loss_kwargs = False  # all batches are one size, so their means add up
    trainer.remove_callback(PrinterCallback)
    whole = sorted(
        resume.glob(f"checkpoint-*/{_WHOLE}"),
        key=lambda marker: int(marker.parent.name.split("-")[1]),
    )
    if whole:  # transformers 4 would go back to the batch size that it finds here
        path = whole[-1].with_name("trainer_state.json")
        state = json.loads(path.read_text("utf-8"))
        write_text(path, json.dumps(state | {"train_batch_size": arguments.train_batch_size}))
    try:
        trainer.train(resume_from_checkpoint=str(whole[-1].parent) if whole else None)
    except torch.OutOfMemoryError as error:
        raise InputError(
            "The GPU ran out of memory. Run the command again with a smaller --batch-size."
        ) from error
    return list(trainer.state.log_history)


def _arguments(
    schedule: Schedule, resume: Path, seed: int, use_cpu: bool, batch_size: int | None
) -> TrainingArguments:
    processes = int(os.environ.get("WORLD_SIZE", "1"))
    devices = processes if use_cpu or "WORLD_SIZE" in os.environ else torch.cuda.device_count()
    share, remainder = divmod(schedule.sequences_per_step, devices)
    if remainder:
        raise InputError(
            f"A step's {schedule.sequences_per_step} sequences cannot be shared evenly by {devices}"
            " devices. Use a number that divides it, or change --tokens-per-step."
        )
    most = batch_size or max(
        1, _TOKENS_IN_A_PASS["cpu" if use_cpu else "cuda"] // schedule.preset.context
    )
    batch = max(size for size in range(1, min(most, share) + 1) if share % size == 0)
    return TrainingArguments(
        output_dir=str(resume),
        max_steps=schedule.steps,
        per_device_train_batch_size=batch,
        per_device_eval_batch_size=batch,
        gradient_accumulation_steps=share // batch,
        learning_rate=schedule.preset.learning_rate,
        lr_scheduler_type="linear",
        warmup_steps=math.ceil(WARM_UP_SHARE * schedule.steps),
        optim="adamw_torch_fused",
        bf16=not use_cpu and torch.cuda.is_bf16_supported(including_emulation=False),
        use_cpu=use_cpu,
        ddp_backend="gloo" if use_cpu and processes > 1 else None,
        ddp_find_unused_parameters=False,
        dataloader_pin_memory=not use_cpu,
        seed=seed,
        eval_on_start=True,
        prediction_loss_only=True,
        save_strategy="no",
        logging_steps=max(1, schedule.steps // _LOSS_POINTS),
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
    )


def _require_finite(loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"The loss is no longer finite at step {step}. Earlier checkpoints are kept. "
            "Train into a new --out with a lower --learning-rate."
        )


class _Trainer(Trainer):  # type: ignore[misc]
    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, **options: Any
    ) -> Any:
        if return_outputs or not self.args.use_cpu:
            return super().compute_loss(model, inputs, return_outputs, **options)
        tokens = inputs["input_ids"]
        states = model(tokens, logits_to_keep=1, output_hidden_states=True).hidden_states[-1]
        return next_token_loss(states, self.model.lm_head.weight, tokens)

    def training_step(self, *arguments: Any, **options: Any) -> torch.Tensor:
        loss: torch.Tensor = super().training_step(*arguments, **options)
        _require_finite(float(loss), self.state.global_step + 1)
        return loss


class _Checkpoints(TrainerCallback):  # type: ignore[misc]
    """Keeps the weights at each checkpoint, and the optimiser's state only at the latest."""

    def __init__(
        self,
        schedule: Schedule,
        tokenizer: Any,
        folder: Path,
        report: Callable[[int, History], None],
    ) -> None:
        self._schedule, self._tokenizer = schedule, tokenizer
        self._folder, self._report = folder, report

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if state.is_world_process_zero:
            self._export(parts["model"], state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        control.should_evaluate = control.should_save = self._schedule.saves_at(state.global_step)
        self._report(state.global_step, state.log_history)

    def on_evaluate(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        # Evaluation comes before saving, so no checkpoint holds weights that have diverged.
        _require_finite(parts["metrics"]["eval_loss"], state.global_step)

    def on_save(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if torch.distributed.is_initialized():
            torch.distributed.barrier()  # each process writes its own random state
        if not state.is_world_process_zero:
            return
        latest = Path(args.output_dir, f"checkpoint-{state.global_step}")
        # A run that resumes from the last step would take one step more.
        if state.global_step < self._schedule.steps:
            (latest / _WHOLE).touch()
            for older in set(latest.parent.iterdir()) - {latest}:
                (older / _WHOLE).unlink(missing_ok=True)
                shutil.rmtree(older)
        self._export(parts["model"], state.global_step)

    def _export(self, model: Any, step: int) -> None:
        path = checkpoint_path(self._folder, step * self._schedule.preset.tokens_per_step)
        if not path.exists():
            scratch = self._folder / "data" / "checkpoint"
            model.save_pretrained(scratch)
            self._tokenizer.save_pretrained(scratch)
            scratch.rename(path)
