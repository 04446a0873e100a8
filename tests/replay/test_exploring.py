"""`triforce explore`, and the routes that it writes."""

import json
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from data.batches import concatenate_rows
from data.reader import find_traces
from data.rows import Ending
from replay.console.emulator import Emulator
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.env.recording import play
from replay.env.states import Trail
from replay.env.surveying import open_scenario
from replay.search.exploring import explore
from replay.search.routes import route_taken
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import Mode
from replay.zelda.tasks.scenario import Leg, load_scenario

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.slow
def test_with_no_route_it_writes_a_win_and_a_route_that_can_be_walked(triforce, practice, tmp_path):
    options = "explore", "--guidance=none", "--seed=0", "--workers=1", "--steps=300000", "--json"
    result = json.loads(triforce(*options).stdout)
    assert result["won"] and result["frames"] > result["steps"] > 0

    (trace,) = find_traces([tmp_path / result["path"]])
    (rows,) = trace.whole_episodes()
    assert rows.ending[-1] == Ending.WIN and not len(rows.writes.values) and not rows.leg.any()
    with Environment(practice, load_scenario("first-triforce", practice), guidance="none") as environment:
        again = environment.rows_along(Trail(0, int(rows.origin[0]), rows.action[1:].tobytes()), 0)
    assert np.array_equal(again.ram, rows.ram)

    walked = triforce("record", f"--scenario={result['scenario']}", "--episodes=10", "--seed=1", "--json")
    assert json.loads(walked.stdout)["wins"] >= 5
    assert "already exists" in triforce("explore", f"--out={result['path']}", code=2).stderr
    assert "names the trace" in triforce("explore", "--out=route.toml", code=2).stderr


def test_with_no_win_it_keeps_the_furthest_episode_and_writes_no_route(triforce, tmp_path):
    result = json.loads(triforce("explore", "--guidance=none", "--steps=1", "--json").stdout)
    assert (result["won"], result["scenario"]) == (False, None)
    assert next(find_traces([tmp_path / result["path"]])[0].whole_episodes()).ending[-1] == Ending.STOPPED


@pytest.mark.parametrize("guidance", ["hints", "none"])
@pytest.mark.slow
def test_it_finds_the_first_dungeon(game, guidance):
    with Environment(game, load_scenario("overworld", game), 32, guidance=guidance) as environment:
        found = explore(environment, None, steps=100_000)
        assert found.best.won and environment.rows_along(found.best.trail, 0).ending[-1] == Ending.WIN


def test_a_route_loses_its_idle_detour_and_keeps_the_one_for_a_key(practice):
    usual = load_scenario("dungeon1", practice)
    key_room = next(leg for leg in usual.route if leg.objectives)
    entrance = Leg(level=1, room=usual.route[0].room)
    wandering = replace(usual, route=(entrance, replace(key_room, objectives=()), *usual.route))
    wandering = replace(wandering, every_step=replace(usual.every_step, hearts=3))
    win = concatenate_rows(list(play(practice, wandering, guide(), seed=0, episodes=1, workers=1)))
    assert win.ending[-1] == Ending.WIN

    found = route_taken(practice, replace(usual, route=(), start=replace(usual.start, level=1)), win, "headless", 1)
    assert [leg.place for leg in found.scenario.route].count(key_room.place) == 1
    assert len(found.scenario.route) <= len(usual.route) and found.walked >= 3


@pytest.mark.slow
def test_a_search_goes_on_from_its_trace_and_only_ever_improves_it(triforce, tmp_path):
    def search(*options):
        return json.loads(triforce("explore", "--workers=1", "--json", *options).stdout)

    begun = search("--steps=1500", "--seed=3", "--out=way.parquet")
    (early,) = find_traces([tmp_path / "way.parquet"])[0].whole_episodes()
    won = search("--resume=way.parquet")
    (later,) = find_traces([tmp_path / "way.parquet"])[0].whole_episodes()
    assert (begun["won"], won["won"], won["seed"]) == (False, True, 3)
    assert np.array_equal(later.ram[:8], early.ram[:8]) and later.buttons.offsets[-1] == won["episode_frames"]

    shortened = search("--resume=way.parquet", "--minutes=5", "--steps=90000")
    assert shortened["passes"] > 1 and shortened["episode_frames"] < won["episode_frames"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["way.parquet", "way.toml"]
    assert "Leave those out" in triforce("explore", "--resume=way.parquet", "--seed=1", code=2).stderr
    triforce("record", "--episodes=1", "--out=other.parquet")
    assert "not written by `explore`" in triforce("explore", "--resume=other.parquet", code=2).stderr


@pytest.mark.slow
def test_it_finishes_the_last_dungeon(zelda):
    with Environment(zelda, open_scenario("dungeon9", zelda), 32) as environment:
        found = explore(environment, None, steps=600_000)
        rows = environment.rows_along(found.best.trail, 0)
    assert rows.ending[-1] == Ending.WIN and not len(rows.writes.values)
    assert rows.ram[-1, at.MODE] == Mode.ENDING


def test_an_episode_from_power_on_is_its_buttons_alone(triforce, game, request, tmp_path):
    rom = [f"--rom={request.getfixturevalue('zelda_rom')}"] if game.name == "zelda" else []
    (tmp_path / "bare.toml").write_text(
        'start = { power_on = true }\ngoal = { item = "sword" }\nmilestones = ["sword"]'
    )
    triforce("explore", "--scenario=bare.toml", "--out=won.parquet", *rom)
    (rows,) = find_traces([tmp_path / "won.parquet"])[0].whole_episodes()
    emulator, offsets = Emulator(game.rom), rows.buttons.offsets
    for row in range(len(rows.step)):
        for held in rows.buttons.values[offsets[row] : offsets[row + 1]]:
            emulator.frame(held)
        assert np.array_equal(emulator.memory[at.UNPUBLISHED_END : 0x800], rows.ram[row, at.UNPUBLISHED_END :])
    del emulator

    triforce("export", "won.parquet", "--out=won.fm2", *rom)
    triforce("import", "won.fm2", "--out=again.parquet", *rom)
    (again,) = find_traces([tmp_path / "again.parquet"])[0].whole_episodes()
    assert np.array_equal(again.ram[-1], rows.ram[-1]) and again.ram[-1, at.SWORD] == 1
    assert "do not start there" in triforce("export", DATA / "trace-v1.parquet", "--out=no.fm2", code=2).stderr
