from collections import Counter
from random import Random

import numpy as np
import pytest

from replay.env.environment import Environment
from replay.search.archive import Archive, Cell, Entry
from replay.search.bursts import Search
from replay.search.habits import Habit, Plan, Player
from replay.search.novelty import Novelty
from replay.zelda.actions import Objective
from replay.zelda.ram.state import ITEMS, SWORD_CAVE
from replay.zelda.tasks.scenario import load_scenario

SWORD = ITEMS.index("sword")


def by_square(step, state):
    sword = int(step["inventory"][SWORD])
    return Cell((int(step["place"]), sword), (step["x"] >> 5, step["y"] >> 5), priority=1 + 9 * sword)


def explore(environment, steps, capacity=200):
    novelty = Novelty(by_square, lambda step: -step["step"], capacity)
    search = Search(environment, novelty)
    search.run(lambda: search.steps >= steps)
    return novelty.archive


def routeless(game, **options):
    return Environment(game, load_scenario("first-triforce", game), 16, guidance="none", **options)


def test_a_cell_keeps_its_best_state():
    archive = Archive(10)
    offers = [("first", 1), ("worse", 0), ("equal", 1), ("better", 2)]
    assert [archive.offer(Cell("room", "spot"), Entry(*offer)) for offer in offers] == [True, False, False, True]
    assert [entry.state for entry in archive] == ["better"]


def test_a_crowded_region_takes_neither_the_room_nor_the_tries_of_a_small_one():
    archive, random = Archive(50), Random(0)
    archive.offer(Cell("small", 0), Entry("small", 0))
    for spot in range(1000):
        archive.offer(Cell("crowded", spot), Entry("crowded", 1))
        assert len(archive) == len(list(archive)) <= 50
    assert 150 < Counter(archive.draw(random).state for _ in range(400))["small"] < 250


def test_eight_times_the_priority_earns_twice_the_tries():
    archive, random = Archive(10), Random(0)
    for priority in 1, 8:
        archive.offer(Cell(priority, 0, priority), Entry(priority, 0))
    draws = Counter(archive.draw(random).state for _ in range(3000))
    assert draws[8] / draws[1] == pytest.approx(2, abs=0.2)
    assert {archive.draw(random, lambda region: region == 1).state for _ in range(20)} == {1}


def test_novelty_needs_no_route_and_each_state_is_the_end_of_its_trail(practice):
    with routeless(practice, workers=2) as environment:
        archive = explore(environment, 25_000)
        assert 100 < len(archive) <= 200
        armed_in_the_dungeon = [
            entry.state for entry in archive if entry.state.status["place"] >> 9 and entry.state.history.ram[0x657]
        ]
        assert armed_in_the_dungeon
        for state in armed_in_the_dungeon[:3]:
            rows = environment.rows_along(state.trail, 0)
            assert np.array_equal(rows.ram[-1], state.history.ram)
            assert len(rows.writes.values) == 0


def test_a_plan_to_leave_goes_straight_to_its_exit(game):
    with routeless(game) as environment:
        (shard,) = environment.shards
        shard.restart()
        player, first_exits = Player(shard, Random(0)), {}
        player.adopt([Plan(Habit.LEAVE, target=each) for each in (Objective.EXIT_N, Objective.STAIRS) * 8])
        for _ in range(30):
            shard.step(player.act())
            first_exits = {env: place for env, place in enumerate(shard.status["place"]) if place != 0x77} | first_exits
    assert [first_exits.get(env) for env in range(16)] == [0x67, SWORD_CAVE] * 8


def test_the_seed_decides_a_search_on_one_thread(practice):
    def trails(seed):
        with routeless(practice, seed=seed) as environment:
            return [entry.state.trail.actions for entry in explore(environment, 1500)]

    assert trails(1) == trails(1) != trails(2)


def test_a_failure_on_one_thread_ends_the_search_on_all(practice):
    failures = [ZeroDivisionError()]

    def fail_once(step):
        if failures:
            raise failures.pop()
        return 0

    with routeless(practice, workers=2) as environment, pytest.raises(ZeroDivisionError):
        Search(environment, Novelty(by_square, fail_once, 10)).run(lambda: False)
