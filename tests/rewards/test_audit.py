import itertools
from collections import defaultdict

import numpy as np
import pytest

from data.batches import concatenate_rows, slice_rows, take_rows
from data.reader import find_traces, open_trace
from data.rows import Ending
from replay import read_transitions
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import Type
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


def bonus(function, **marks):
    return [term(name="bonus", amount=0.5, **marks)(function)]


def first_on_tile(steps, times=1):
    return steps.seen(steps.place, steps.x >> 3, steps.y >> 3) < times


@pytest.fixture(scope="module")
def laps():
    return find_traces(f"samples/{name}.parquet" for name in ("doors", "pacing", "looping", "guide"))


@pytest.mark.parametrize(
    ("terms", "custom"),
    [
        ({"reward-new-room": 1}, []),
        ({"reward-rare-tile": 0.05, "penalty-frame": -0.001}, []),
        ({}, bonus(first_on_tile)),
        ({}, bonus(lambda steps: first_on_tile(steps, times=3))),
        ({}, bonus(first_on_tile, once=True)),
        ({}, bonus(lambda steps: steps.on_route & ~steps.visited)),
        ({}, bonus(lambda steps: steps.step < 100)),
        ({"penalty-wrong-location": -10}, bonus(lambda steps: (steps.tile_visits == 1) * 0.1)),
    ],
    ids=["new room", "rare tile", "seen", "three visits", "once", "visited", "early steps", "tile_visits"],
)
def test_a_bonus_that_runs_out_is_no_loop(laps, terms, custom):
    (result,) = audit(laps, Scheme("planted", {"terms": terms}, custom))
    assert not {"positive-loop", "false-once"} & {problem.kind for problem in result.problems}


@pytest.mark.parametrize(
    "function",
    [
        lambda steps: ~steps.same_room & (steps.seen(steps.place) > 0),
        lambda steps: ~steps.same_room & (steps.seen(steps.step) == 0),
        lambda steps: steps.tile_visits == 1,
    ],
    ids=["for coming back", "by a key that never repeats", "by a count that a door clears"],
)
def test_a_term_that_remembers_but_pays_every_lap_is_a_loop(problems, laps, function):
    (loop,) = problems({}, "positive-loop", bonus(function), laps)
    assert (loop.terms, loop.examples[0].trace) == (["bonus"], "samples/doors.parquet")
    assert problems({}, "positive-loop", bonus(function), laps, batch_rows=97) == [loop]


def test_a_false_once_is_caught_and_hides_no_loop(problems, laps):
    liar = bonus(lambda steps: ~steps.same_room, once=True)
    (false,), (loop,) = (problems({}, kind, liar, laps) for kind in ("false-once", "positive-loop"))
    assert false.terms == loop.terms == ["bonus"]
    first, again = false.examples
    assert first.episode == again.episode and first.last_step < again.last_step
    assert problems({}, "false-once", liar, laps, batch_rows=97) == [false]


def test_one_enemy_s_wound_does_not_cancel_another_s_recovery(problems, laps, write_trace):
    rows = concatenate_rows([slice_rows(laps[0].episode(0), 0, 2)])
    rows.ram[1], rows.objective[1], rows.ending[1] = rows.ram[0], rows.objective[0], Ending.STUCK
    for slot, kind, hit_points in (1, Type.BLUE_LEEVER, [0x20, 0x10]), (2, Type.ZORA, [0x10, 0x20]):
        rows.ram[:, at.TYPE + slot], rows.ram[:, at.HIT_POINTS + slot] = kind, hit_points
        rows.ram[:, [at.UNPLACED + slot, at.PHASE + slot]] = 0
    traces = find_traces([write_trace(rows)])
    assert problems({"reward-hit": 1}, "never-fires", traces=traces) == []
    assert problems({"reward-hit": 1}, "positive-loop", traces=traces) == []


def test_a_few_pixels_that_come_closer_are_no_loop(problems, laps, write_trace):
    rows = concatenate_rows([slice_rows(laps[0].episode(0), 0, 2)])
    rows.ram[1], rows.objective[1], rows.ending[1] = rows.ram[0], rows.objective[0], Ending.STUCK
    rows.ram[:, at.X], rows.action[1], rows.distance_on_old_map[1] = [0x7D, 0x78], 3, rows.distance[0] - 1
    traces = find_traces([write_trace(rows)])
    assert problems({"reward-move-closer": 1}, "never-fires", traces=traces) == []
    assert problems({"reward-move-closer": 1}, "positive-loop", traces=traces) == []


@pytest.mark.parametrize(
    "function", [lambda steps: steps.ending == Ending.DEATH, lambda steps: steps.health == 0, lambda steps: steps.hurt]
)
def test_pay_for_dying_is_caught_without_wins_and_the_checks_that_need_them_are_named(function):
    (result,) = audit(find_traces(["samples/reckless.parquet"]), Scheme("planted", {}, bonus(function)))
    assert [(problem.kind, problem.terms) for problem in result.problems] == [("pays-for-losing", ["bonus"])]
    assert result.unchecked == ["dying-beats-trying", "idling-beats-trying", "loss-outscores-win"]


def test_the_samples_leave_nothing_unchecked_and_an_ordinary_last_step_is_no_pay_for_losing(sample_traces):
    (result,) = audit(sample_traces, Scheme("planted", {"terms": {"reward-hit": 1, "reward-move-closer": 1}}))
    assert "pays-for-losing" not in {problem.kind for problem in result.problems}
    assert result.unchecked == []
    assert ("loss-outscores-win", "dungeon2") in {(gap.kind, gap.scenario) for gap in result.gaps}


def test_namesakes_share_neither_outcomes_nor_situations(problems, laps, write_trace):
    _, pacing, _, guide = laps
    other = {"scenario": guide.info.scenario | {"goal": {"item": "sword"}}}
    early = concatenate_rows([slice_rows(guide.episode(number), 0, 30) for number in (0, 1)])
    early.ending[early.step == 29] = Ending.WIN
    steps = take_rows(pacing.episode(0), np.array([100, 101, 101, 102]))
    steps = steps._replace(step=np.int32([0, 1, 0, 1]), ending=np.uint8([0, 7, 0, 7]))
    scheme = {"reward-move-closer": 0.1, "penalty-move-away": -0.05}
    for kind, ours, theirs in [
        ("loss-outscores-win", guide.episode(2), early),
        ("positive-loop", slice_rows(steps, 0, 2), slice_rows(steps, 2)),
    ]:
        ours = write_trace(ours, f"{kind}.parquet")
        assert problems(scheme, kind, traces=find_traces([ours, write_trace(theirs, f"{kind}-same.parquet")]))
        apart = write_trace(theirs, f"{kind}-other.parquet", **other)
        assert not problems(scheme, kind, traces=find_traces([ours, apart]))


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
    scheme = FAIR | {"penalty-attack-cave": -1, "reward-hit": 100}
    assert problems(scheme, "never-fires")[0].terms == ["penalty-attack-cave"]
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
