from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from data.batches import concatenate_rows
from data.errors import InputError
from data.rows import WRITE, Ending
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.env.recording import play
from replay.zelda.actions import ACTION_COUNT, WAIT_ACTION, Objective
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.state import health
from replay.zelda.tasks.scenario import Kit, built_in_scenarios, load_scenario
from replay.zelda.world.rooms import STAIRS

SAMPLE_SCENARIOS = Path(__file__).parents[2] / "scripts" / "sample_scenarios"
SWORD = 'goal = { item = "sword" }\nroute = [{ room = 0x77 }, { room = 0x77, cave = true, objectives = ["item"] }]\n'


@pytest.fixture
def written(tmp_path):
    def load(text, game):
        (tmp_path / "mine.toml").write_text(text)
        return load_scenario(tmp_path / "mine.toml", game)

    return load


def played(game, scenario, policy, episodes=1):
    return concatenate_rows(list(play(game, scenario, policy, seed=1, episodes=episodes)))


def always(action):
    return lambda shard: np.full(shard.size, action, np.int8)


@pytest.mark.parametrize("name", ["sword", "overworld", "dungeon1", "dungeon1-rooms", "first-triforce"])
def test_the_guide_mostly_wins_each_built_in_scenario(game, name):
    assert name in built_in_scenarios(game.name)
    rows = played(game, load_scenario(name, game), guide(), episodes=8)
    assert (rows.ending == Ending.WIN).sum() >= 5
    assert not rows.ram[:, at.UNPUBLISHED_START : at.UNPUBLISHED_END].any()
    assert len(rows.writes.values) == 0


def test_first_triforce_starts_bare_and_is_won_only_with_the_triforce(game):
    rows = played(game, load_scenario("first-triforce", game), guide(), episodes=4)
    for ram in rows.ram[rows.step == 0]:
        assert (ram[at.ROOM], ram[at.SWORD], health(ram)) == (0x77, 0, 767)
    assert np.array_equal(rows.ram[:, at.TRIFORCE] == 1, rows.ending == Ending.WIN)
    assert len({rows.action[rows.episode == episode].tobytes() for episode in range(4)}) == 4


def test_random_rooms_start_all_over_the_dungeon(game):
    rows = played(game, load_scenario("dungeon1-rooms", game), guide(), episodes=30)
    assert len(set(rows.ram[rows.step == 0, at.ROOM])) >= 4


def test_the_second_dungeon_needs_only_a_file(zelda):
    scenario = load_scenario(SAMPLE_SCENARIOS / "dungeon2.toml", zelda)
    rows = played(zelda, replace(scenario, every_step=Kit(items={"bombs": 8})), guide(), episodes=8)
    assert set(rows.ram[rows.ending == Ending.WIN, at.TRIFORCE]) == {2}


@pytest.mark.parametrize(("limit", "ending"), [("stuck_steps", Ending.STUCK), ("max_steps", Ending.TIME_LIMIT)])
def test_limits_truncate(practice, written, limit, ending):
    rows = played(practice, written(f"{limit} = 7\n{SWORD}", practice), always(WAIT_ACTION))
    assert (rows.step[-1], rows.ending[-1], rows.truncated[-1], rows.terminated[-1]) == (7, ending, True, False)


def test_one_room_off_the_route_leads_back_and_two_end_the_episode(game, written):
    onward = played(game, load_scenario("overworld", game), guide())
    elsewhere = written("start = { items = { sword = 1 } }\n" + SWORD, game)
    rows = played(game, elsewhere, lambda shard: onward.action[shard.status["step"] + 1])
    start, first, second = dict.fromkeys(rows.ram[:, at.ROOM].tolist())
    way_back = {0x78: Objective.EXIT_W, 0x67: Objective.EXIT_S}[first]
    assert set(rows.objective[rows.ram[:, at.ROOM] == first]) == {way_back}
    assert (start, rows.ram[:, at.ROOM].tolist().count(second), rows.ending[-1]) == (0x77, 1, Ending.OFF_ROUTE)
    assert rows.terminated[-1] and not rows.on_route.any()


def test_a_refill_is_recorded_and_the_damage_limit_ends_the_episode(game):
    scenario = replace(load_scenario("dungeon1", game), max_damage=4, stuck_steps=3000, every_step=Kit(health=3))
    rows = played(game, scenario, guide(0.8), episodes=4)
    assert Ending.DAMAGE_LIMIT in rows.ending and Ending.DEATH not in rows.ending
    assert set(rows.writes.values.view(WRITE)["address"]) <= {at.HEARTS, at.PARTIAL_HEART}
    hurt_before = np.array([health(ram) < 767 for ram in rows.ram[:-1]]) & (rows.step[1:] > 0)
    assert np.array_equal(np.diff(rows.writes.offsets)[1:] > 0, hurt_before)


def test_an_impossible_action_is_masked_and_becomes_a_wait(game):
    (shard,) = Environment(game, load_scenario("sword", game)).shards
    shard.restart()
    assert shard.possible[0].tolist() == [True] * 4 + [False] * (ACTION_COUNT - 4)
    shard.step(np.array([4], np.int8))
    rows = shard.take_rows()
    assert rows.action.tolist() == [-1, WAIT_ACTION]
    assert not rows.buttons.values.any()


def test_allowed_actions_never_leave_the_route(game):
    def any_allowed(shard):
        counts = shard.action_mask.cumsum(axis=1)
        return (counts > shard.luck()[:, None] * counts[:, -1:]).argmax(axis=1).astype(np.int8)

    rows = played(game, load_scenario("overworld", game), any_allowed, episodes=16)
    moved = (np.diff(rows.ram[:, at.ROOM]) != 0) & (rows.step[1:] > 0)
    assert moved.any()
    assert rows.on_route[1:][moved].all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_step = 3\n" + SWORD, "max_steps"),
        ("max_damage = nan\n" + SWORD, "max_damage"),
        ("start = { items = { swrd = 1 } }\n" + SWORD, r"start\.items.*'sword'"),
        ("start = { items = { sword = 9 } }\n" + SWORD, "0 to 3"),
        ("start = { health = 5 }\n" + SWORD, "Raise `hearts`"),
        (SWORD.replace('"sword"', '"triforse"'), r"goal\.item.*'triforce'"),
        (SWORD.replace('item = "sword"', ""), "goal is empty"),
        (SWORD.replace("room = 0x77, cave = true", "room = 0x57"), r"route\[1\].*0x57.*does not join"),
        (SWORD.replace("0x77", "0x67"), "enter_from"),
        ("version = 5\n" + SWORD, "format 5.*Upgrade"),
    ],
)
def test_a_faulty_file_gets_its_name_the_place_and_the_cure(practice, written, text, message):
    with pytest.raises(InputError, match=rf"mine\.toml.*{message}"):
        written(text, practice)


def test_a_caves_floor_is_not_taken_for_stairs(game):
    rows = played(game, load_scenario("sword", game), guide())
    in_cave, stairs = rows.ram[:, at.MODE] == Mode.CAVE, (rows.walk & STAIRS).any(axis=1)
    assert in_cave.any() and np.array_equal(stairs, ~in_cave)
