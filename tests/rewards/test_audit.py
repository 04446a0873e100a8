import itertools
from collections import defaultdict

import numpy as np
import pytest

from data.batches import take_rows
from data.reader import find_traces, open_trace
from replay import read_transitions
from rewards import Scheme, load_scheme, term
from rewards.analysis.audit import audit
from rewards.analysis.audit.cycles import positive_cycles
from rewards.analysis.audit.edges import EDGE, NO_TERM, EdgeTable

# Walking about nets nothing under this, so any loop is the planted one.
FAIR = {"reward-win": 1, "penalty-lost-health": -0.5, "penalty-attack-no-enemies": -0.1}


@term("movement", amount=0.2)
def reward_nudge(steps):
    return steps.is_swing & steps.moved & ~steps.hurt


@term("movement", amount=0.05, potential=True)
def shaping_forgetful(steps):
    """Reads both ends on the old map, so it forgets its value when the objective moves."""
    return -np.maximum(steps.distance_before, 0), -np.maximum(steps.distance, 0)


@pytest.fixture
def problems(sample_traces):
    def find(scheme, kind, custom=(), traces=sample_traces, **options):
        scheme = load_scheme(scheme) if isinstance(scheme, str) else Scheme("planted", {"terms": scheme}, custom)
        (result,) = audit(traces, scheme, **options)
        return [problem for problem in result.problems if problem.kind == kind]

    return find


@pytest.mark.parametrize(
    "scheme", ["sparse", FAIR, {"shaping-potential": 0.05}, {"reward-gained-keys": 1, "reward-new-location": 1}]
)
def test_sound_schemes_show_no_loop(problems, scheme):
    assert problems(scheme, "positive-loop") == []
    assert problems(scheme, "unsound-shaping") == []


@pytest.mark.parametrize(
    ("planted", "custom", "culprit"),
    [
        ({"reward-move-closer": 0.1, "penalty-move-away": -0.05}, [], "reward-move-closer"),
        ({"reward-revisit-location": 0.5, "penalty-wrong-location": -0.1}, [], "reward-revisit-location"),
        ({"reward-beam-hit": 0.25}, [], "reward-beam-hit"),
        ({}, [reward_nudge], "reward-nudge"),
    ],
    ids=["pacing", "both ways through a door", "farming Zoras", "nudging with the sword"],
)
def test_a_planted_loop_is_found_and_its_example_shows_the_term(problems, planted, custom, culprit):
    (loop,) = problems(FAIR | planted, "positive-loop", custom)
    assert loop.terms[0] == culprit
    example = loop.examples[0]
    (trace,) = find_traces([example.trace])
    scheme = Scheme("planted", {"terms": planted}, custom)
    paid = [
        scheme.score(steps).terms[culprit][(steps.episode == example.episode) & (steps.step == example.first_step)]
        for steps in read_transitions(trace)
    ]
    assert np.concatenate(paid).item() > 0


def test_a_long_loop_is_found_where_no_short_one_pays(problems):
    @term("movement", amount=0.05)
    def reward_onward(steps):
        return steps.is_move & steps.moved

    (loop,) = problems({}, "positive-loop", [reward_onward], find_traces(["samples/looping.parquet"]))
    assert "loop of 10 steps" in loop.message


def test_a_loop_that_no_episode_walked_is_found(problems, write_trace):
    paced = open_trace(find_traces(["samples/pacing.parquet"])[0].path).episode(0)
    # One episode takes a single step there, and another the step back.
    rows = take_rows(paced, np.array([100, 101, 101, 102]))
    halves = rows._replace(episode=np.array([0, 0, 1, 1]), step=np.int32([0, 1, 0, 1]), ending=np.uint8([0, 7, 0, 7]))
    scheme = {"reward-move-closer": 0.1, "penalty-move-away": -0.05}
    (loop,) = problems(scheme, "positive-loop", traces=find_traces([write_trace(halves)]))
    assert {example.episode for example in loop.examples} == {0, 1}


def test_fear_of_danger_makes_idling_beat_trying(problems):
    (problem,) = problems(FAIR | {"penalty-move-danger": -2}, "idling-beats-trying")[:1]
    assert problem.terms[0] == "penalty-move-danger"
    assert problems("sparse", "idling-beats-trying") == []


def test_a_cost_of_living_makes_dying_beat_trying(problems):
    @term("health", amount=-0.1)
    def penalty_alive(steps):
        return steps.step > 0

    assert problems(FAIR, "dying-beats-trying", [penalty_alive])[0].terms[0] == "penalty-alive"
    assert problems(FAIR, "loss-outscores-win", [penalty_alive])[0].terms[0] == "penalty-alive"
    assert problems("sparse", "dying-beats-trying") == problems("sparse", "loss-outscores-win") == []


def test_shaping_that_forgets_its_value_is_named(problems):
    (problem,) = problems({"shaping-potential": 0.05}, "unsound-shaping", [shaping_forgetful])
    assert problem.terms == ["shaping-forgetful"]


def test_silent_and_deafening_terms(problems):
    scheme = FAIR | {"reward-gained-raft": 1, "reward-hit": 100}
    assert problems(scheme, "never-fires")[0].terms == ["reward-gained-raft"]
    assert problems(scheme, "drowns-the-rest")[0].terms == ["reward-hit"]


def test_batches_and_workers_change_no_audit(sample_traces):
    scheme = load_scheme("flat", {"penalty-move-danger": -5, "clamp": False})
    assert list(audit(sample_traces, scheme, batch_rows=211, workers=1)) == list(audit(sample_traces, scheme))


@pytest.mark.parametrize("seed", range(40))
def test_the_search_finds_a_positive_cycle_exactly_when_there_is_one(seed):
    random = np.random.default_rng(seed)
    sources, targets = random.integers(5, size=(2, 8))
    weights = random.integers(-4, 3, 8).astype(float)
    closed_walks = (
        list(edges)
        for length in range(1, 6)
        for edges in itertools.permutations(range(8), length)
        if all(targets[a] == sources[b] for a, b in zip(edges, edges[1:] + edges[:1], strict=True))
    )
    cycles = positive_cycles(sources, targets, weights, 5)
    assert bool(cycles) == any(weights[edges].sum() > 0 for edges in closed_walks)
    for cycle in cycles:
        assert weights[cycle].sum() > 0
        assert np.array_equal(targets[cycle], np.roll(sources[cycle], -1))


def steps_as_edges(keys, terms=NO_TERM):
    edges = np.zeros(len(keys), EDGE)
    edges["key"], edges["term"], edges["count"], edges["reward"], edges["step"] = keys, terms, 1, 0.5, range(len(keys))
    return edges


@pytest.mark.parametrize("seed", range(3))
def test_edges_are_counted_and_stand_for_their_first_paid_step(seed):
    random, table, seen = np.random.default_rng(seed), EdgeTable(), defaultdict(list)
    keys = random.choice(random.integers(-(2**63), 2**63, 6000), 20_000)
    steps = steps_as_edges(keys, random.integers(NO_TERM, 1, len(keys)))
    for piece in np.array_split(steps, 7):
        table.add(piece)
    for step in steps:
        seen[step["key"]].append(step)
    expected = [
        (key, len(same), len(same) / 2, max(same, key=lambda step: step["term"])["step"]) for key, same in seen.items()
    ]
    assert table.edges[["key", "count", "reward", "step"]].tolist() == expected
    assert not table.overflowed


def test_too_many_edges_leave_the_most_common(monkeypatch):
    monkeypatch.setattr("rewards.analysis.audit.edges.MOST_EDGES", 4000)
    table = EdgeTable()
    table.add(steps_as_edges([*range(20_000), 1, 2, 1, 2][::-1]))
    assert table.overflowed and len(table.edges) <= 5000
    assert table.edges[["key", "count"]].tolist()[:2] == [(2, 3), (1, 3)]
