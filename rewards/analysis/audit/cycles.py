"""Finds cycles of positive weight in a directed graph."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from data.compiled import allocating
from rewards.analysis.audit.problem import TOLERANCE
from rewards.scoring.scores import Indices, Reals


@allocating
def number_nodes(hashes: NDArray[np.int64]) -> tuple[Indices, int]:
    """A number from 0 for each distinct hash, in the order first seen, and how many there are. Sorting is slower."""
    size = 2
    while size < 2 * len(hashes):
        size *= 2
    first_at, numbers, nodes = np.full(size, -1, np.int32), np.empty(len(hashes), np.intp), 0
    for index in range(len(hashes)):
        slot = hashes[index] & (size - 1)
        while first_at[slot] >= 0 and hashes[first_at[slot]] != hashes[index]:
            slot = (slot + 1) & (size - 1)
        if first_at[slot] < 0:
            first_at[slot], numbers[index] = index, nodes
            nodes += 1
        numbers[index] = numbers[first_at[slot]]
    return numbers, nodes


def on_some_cycle(sources: Indices, targets: Indices, nodes: int) -> NDArray[np.bool_]:
    graph = coo_array((np.ones(len(sources), np.bool_), (sources, targets)), (nodes, nodes))
    component = connected_components(graph, connection="strong")[1]
    return component[sources] == component[targets]


def positive_cycles(sources: Indices, targets: Indices, weights: Reals, nodes: int) -> list[Indices]:
    """Some of the positive cycles, and at least one if there is any. Each is its edges, in order."""
    edges, ends = _search(sources, targets, weights, nodes)
    return [cycle[::-1] for cycle in np.split(edges, ends)[:-1]]


@allocating
def _search(sources: Indices, targets: Indices, weights: Reals, nodes: int) -> tuple[Indices, Indices]:
    """Bellman-Ford for longest paths. A cycle among the edges that last raised each node is a positive one."""
    best, raised_by = np.zeros(nodes), np.full(nodes, -1)
    edges, ends = np.empty(nodes, np.intp), np.empty(nodes, np.intp)
    walker = np.full(nodes, -1)
    raised = np.empty(nodes, np.intp)
    last_round = np.full(nodes, -1)
    edge_count = cycle_count = walks = 0
    for turn in range(nodes + 1):
        raised_count = 0
        for edge in range(len(sources)):
            target = targets[edge]
            if best[sources[edge]] + weights[edge] > best[target] + TOLERANCE:
                best[target], raised_by[target] = best[sources[edge]] + weights[edge], edge
                if last_round[target] != turn:
                    last_round[target], raised[raised_count] = turn, target
                    raised_count += 1
        first_walk = walks
        for node in raised[:raised_count]:
            while walker[node] < first_walk and raised_by[node] >= 0:
                walker[node] = walks
                node = sources[raised_by[node]]
            if walker[node] == walks:  # this walk has met itself
                start = node
                for _ in range(nodes):
                    edges[edge_count] = raised_by[node]
                    edge_count += 1
                    node = sources[raised_by[node]]
                    if node == start:
                        break
                ends[cycle_count] = edge_count
                cycle_count += 1
            walks += 1
        if cycle_count or not raised_count:
            break
    return edges[:edge_count], ends[:cycle_count]
