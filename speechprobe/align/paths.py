"""The best path through a graph of states, for letters and for phones alike."""

from dataclasses import dataclass, field

import numpy as np
from numba import njit
from numpy.typing import NDArray

Window = tuple[int, int]

ALWAYS: Window = (0, 2**31 - 1)
_JUNCTION = -1


@dataclass
class Graph:
    """A state takes one frame or more, at the score in its column. A junction takes none.

    An arc between two junctions must lead to the later made of them.
    """

    columns: list[int] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)
    arcs: list[tuple[int, int, float]] = field(default_factory=list)

    def junction(self) -> int:
        self.columns.append(_JUNCTION)
        self.windows.append(ALWAYS)
        return len(self.columns) - 1

    def state(self, column: int, *sources: int, cost: float = 0, window: Window = ALWAYS) -> int:
        """Add a state that follows any of `sources`, and lies within a window of frames."""
        state = len(self.columns)
        self.columns.append(column)
        self.windows.append(window)
        self.link(state, state)
        for source in sources:
            self.link(source, state, cost)
        return state

    def link(self, source: int, target: int, cost: float = 0) -> None:
        self.arcs.append((target, source, cost))

    def best_path(self, scores: NDArray[np.float32], start: int, end: int) -> NDArray[np.int32]:
        """The state at each frame, between two junctions. `scores` is (frame, column)."""
        arcs = np.array(self.arcs)
        arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
        first_arc = np.searchsorted(arcs[:, 0], np.arange(len(self.columns) + 1))
        path: NDArray[np.int32] = _viterbi(
            np.ascontiguousarray(scores, np.float32),
            np.array(self.columns),
            np.array(self.windows),
            first_arc,
            arcs[:, 1].astype(np.int64),
            arcs[:, 2].copy(),
            start,
            end,
        )
        return path


@njit(cache=True, nogil=True)
def _viterbi(
    scores: NDArray[np.float32],
    columns: NDArray[np.int64],
    windows: NDArray[np.int64],
    first_arc: NDArray[np.int64],
    sources: NDArray[np.int64],
    costs: NDArray[np.float64],
    start: int,
    end: int,
) -> NDArray[np.int32]:
    """Row `done` of the table is the position after that many frames."""
    frames, size = len(scores), len(columns)
    taken = np.zeros((frames + 1, size), np.uint8)
    before, now = np.full(size, -np.inf), np.full(size, -np.inf)
    for done in range(frames + 1):
        for junctions in (False, True):
            reached = now if junctions else before
            for node in range(size):
                if (columns[node] == _JUNCTION) != junctions:
                    continue
                best = 0.0 if done == 0 and node == start else -np.inf
                if junctions or windows[node, 0] < done <= windows[node, 1]:
                    for arc in range(first_arc[node], first_arc[node + 1]):
                        if reached[sources[arc]] - costs[arc] > best:
                            best = reached[sources[arc]] - costs[arc]
                            taken[done, node] = arc - first_arc[node]
                    if not junctions:
                        best += scores[done - 1, columns[node]]
                now[node] = best
        before, now = now, before
    if before[end] == -np.inf:
        raise ValueError("No path through the graph takes this many frames.")

    path = np.zeros(frames, np.int32)
    done, node = frames, end
    while done:
        source = sources[first_arc[node] + taken[done, node]]
        if columns[node] != _JUNCTION:
            done -= 1
            path[done] = node
        node = source
    return path
