"""The output head and its cross-entropy in one step, for training on a CPU.

In a small model, writing and rereading a batch's logits costs more than all the layers. Taking a
few rows at a time keeps them in the cache, and their gradient is known as soon as they are.
"""

from typing import Any

import torch

_ROWS = 512


class _HeadLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, states: torch.Tensor, head: torch.Tensor, labels: torch.Tensor
    ) -> torch.Tensor:
        loss = states.new_zeros(())
        to_states, to_head = torch.empty_like(states), torch.zeros_like(head)
        scratch = states.new_empty(
            _ROWS, len(head)
        )  # reused, or each chunk would fault in its pages
        for first in range(0, len(states), _ROWS):
            rows = slice(first, first + _ROWS)
            correct = torch.arange(len(labels[rows])), labels[rows]
            logits = torch.mm(states[rows], head.T, out=scratch[: len(labels[rows])])
            logits -= logits.amax(dim=1, keepdim=True)
            loss -= logits[correct].sum()
            totals = logits.exp_().sum(dim=1, keepdim=True)
            loss += totals.log().sum()
            # Now (softmax - one-hot) times `totals`, which is cheaper to divide out elsewhere.
            logits[correct] -= totals[:, 0]
            to_states[rows] = logits @ head / totals
            to_head.addmm_(logits.T, states[rows] / totals)
        context.gradients, context.count = (to_states, to_head), len(states)
        return loss / len(states)

    @staticmethod
    def backward(context: Any, outer: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return *(gradient * (outer / context.count) for gradient in context.gradients), None


def next_token_loss(states: torch.Tensor, head: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    """The mean cross-entropy of each next token, from states (sequence, position, width)."""
    loss: torch.Tensor = _HeadLoss.apply(
        states[:, :-1].flatten(0, 1), head, tokens[:, 1:].flatten()
    )
    return loss
