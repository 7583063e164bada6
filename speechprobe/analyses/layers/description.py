"""How many bits a label costs to send, given a layer: the online code of Voita and Titov (2020)."""

import numpy as np

from speechprobe.analyses.layers.features import Block, Codes, Floats, Training
from speechprobe.analyses.layers.nested import PenaltyPath, best_step
from speechprobe.analyses.layers.solvers import Classes

_DOUBLINGS = 6


def code_lengths(features: Floats, outcome: Classes, groups: Codes) -> Floats:
    """The bits of each row. `groups` numbers them from 0, in the order in which they are sent.

    The first block is coded uniformly, and each later one by a probe trained on all before it.
    Blocks are whole groups, and each doubles those sent. A probe's penalty is the one that would
    have coded the previous block best, which the receiver can work out too.
    """
    edges = np.unique(np.ceil((groups.max() + 1) / 2.0 ** np.arange(_DOUBLINGS + 1)))
    places = np.searchsorted(edges, groups, side="right")
    blocks = [Block(features, np.flatnonzero(places == place)) for place in range(len(edges))]
    bits, step = np.full(len(groups), np.log2(outcome.count)), 0
    for sent, block in enumerate(blocks[1:], 1):
        path = PenaltyPath(Training(blocks[:sent]), outcome)
        bits[block.rows] = path.losses(step, block)
        if block is not blocks[-1]:
            step = best_step(outcome, [(path, block)])
    return bits
