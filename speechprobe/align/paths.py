"""The best path through a graph of states, for letters and for phones alike."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Window = tuple[int, int]

ALWAYS: Window = (0, 2**31 - 1)
_JUNCTION = -1


class Graph:
    """A state takes one frame or more, at the score in its column. A junction takes none.

    An arc between two junctions must lead to the later made of them.
    """

    def __init__(self) -> None:
        self.columns: list[int] = []
        # Flat lists, since making arrays of tuples would take longer than the search.
        self._windows: list[int] = []
        self._arcs: list[float] = []  # target, source and cost

    def junction(self) -> int:
        return self.state(_JUNCTION)

    def state(self, column: int, *sources: int, cost: float = 0, window: Window = ALWAYS) -> int:
        """Add a state that follows any of `sources`, and lies within a window of frames."""
        state = len(self.columns)
        self.columns.append(column)
        self._windows += window
        for source in sources:
            self._arcs += state, source, cost
        return state

    def link(self, source: int, target: int, cost: float = 0) -> None:
        self._arcs += target, source, cost

    def best_path(self, scores: NDArray[np.float32], start: int, end: int) -> NDArray[np.int32]:
        """The state at each frame, between two junctions. `scores` is (frame, column)."""
        arcs = np.fromiter(self._arcs, np.float64).reshape(-1, 3)
        arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
        first_arc = np.searchsorted(arcs[:, 0], np.arange(len(self.columns) + 1))
        path: NDArray[np.int32] = _viterbi(
            np.ascontiguousarray(scores, np.float32),
            np.fromiter(self.columns, np.int64),
            np.fromiter(self._windows, np.int64).reshape(-1, 2),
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
    """Row `done` of `taken` is for that many frames: 0 to stay in a state, or its nth arc."""
    frames, size = len(scores), len(columns)
    taken = np.zeros((frames + 1, size), np.uint8)
    before, now = np.full(size, -np.inf), np.full(size, -np.inf)
    states = [node for node in range(size) if columns[node] != _JUNCTION]
    junctions = [node for node in range(size) if columns[node] == _JUNCTION]

    def arrive(node: int, best: float, reached: NDArray[np.float64], done: int) -> float:
        for arc in range(first_arc[node], first_arc[node + 1]):
            if reached[sources[arc]] - costs[arc] > best:
                best = reached[sources[arc]] - costs[arc]
                taken[done, node] = 1 + arc - first_arc[node]
        return best

    for done in range(frames + 1):
        now[:] = -np.inf
        for node in states:
            if max(0, windows[node, 0]) < done <= windows[node, 1]:
                now[node] = arrive(node, before[node], before, done)
                now[node] += scores[done - 1, columns[node]]
        for node in junctions:
            now[node] = arrive(node, 0.0 if done == 0 and node == start else -np.inf, now, done)
        before, now = now, before
    if before[end] == -np.inf:
        raise ValueError("No path through the graph takes this many frames.")

    path = np.zeros(frames, np.int32)
    done, node = frames, end
    while done:
        source = sources[first_arc[node] + taken[done, node] - 1] if taken[done, node] else node
        if columns[node] != _JUNCTION:
            done -= 1
            path[done] = node
        node = source
    return path
