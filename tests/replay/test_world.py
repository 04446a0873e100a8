"""The world as it is read from a ROM: maps, planned routes, refused routes, and the actions that they need."""

import json
from itertools import permutations

import numpy as np
import pytest
from msgspec.structs import replace

from data.batches import concatenate_rows
from data.errors import InputError
from data.rows import Ending
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.env.recording import play
from replay.env.surveying import open_scenario, surveying
from replay.search.exploring import explore
from replay.transitions import Tracker
from replay.zelda.actions import ACTION_COUNT, Tool, action_name, direction_of, kind_of, menu_action
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import ahead_and_aside
from replay.zelda.ram.inventory import MENU_SLOTS
from replay.zelda.tasks.checking import walk_route
from replay.zelda.tasks.journeys import visits
from replay.zelda.tasks.scenario import Goal, Scenario, Start, load_scenario


@pytest.fixture
def written(tmp_path):
    def open_text(text, game):
        (tmp_path / "mine.toml").write_text(text)
        return open_scenario(tmp_path / "mine.toml", game)

    return open_text


def route(level, *rooms):
    return f"route = [{', '.join(f'{{ level = {level}, room = {room} }}' for room in rooms)}]\n"


def searched(game, scenario):
    with Environment(game, scenario, 32) as environment:
        rows = environment.rows_along(explore(environment, None, steps=150_000).best.trail, 0)
    assert rows.ending[-1] == Ending.WIN
    return rows


def test_milestones_are_planned_with_the_detour_for_a_key(practice, written):
    planned = written('milestones = ["The sword", "level 1"]', practice)
    assert [leg.place for leg in planned.route[:-1]] == [
        leg.place for leg in load_scenario("first-triforce", practice).route
    ]
    rows = concatenate_rows(list(play(practice, planned, guide(), seed=1, episodes=8)))
    assert (rows.ending == Ending.WIN).sum() >= 5
    assert written(planned.as_toml(), practice).route == planned.route


def test_the_map_of_the_practice_cartridge(triforce, tmp_path):
    rooms = {(each["level"], each["room"]): each for each in json.loads(triforce("map", "--json").stdout)["rooms"]}
    items = {(0, 0x77): "sword", (1, 0x72): "keys", (1, 0x63): "compass", (1, 0x53): "heart-container"}
    assert {key: each["item"] for key, each in rooms.items() if each["item"]} == items | {(1, 0x54): "triforce"}
    assert {each["way"]: each["kind"] for each in rooms[1, 0x73]["exits"]} == {
        "north": "locked",
        "south": "open",
        "west": "open",
    }
    assert "[72*─[73" in triforce("map", "1", "--scenario=dungeon1").stdout
    triforce("map", "--scenario=first-triforce", "--out=map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert "no level '5'" in triforce("map", "5", code=2).stderr


def test_the_real_world_has_each_item_where_the_game_puts_it(triforce, zelda_rom):
    rooms = json.loads(triforce("map", f"--rom={zelda_rom}", "--json").stdout)["rooms"]
    in_cellars = {(each["level"], each["room"]): each["item"] for each in rooms if each["cave"] and each["item"]}
    assert in_cellars == {
        **{(1, 0x7F): "bow", (3, 0x0F): "raft", (4, 0x60): "ladder", (5, 0x04): "whistle", (6, 0x75): "magic_rod"},
        **{(7, 0x4A): "candle", (8, 0x0F): "magic_key", (8, 0x6F): "book", (9, 0x4F): "arrows", (9, 0x00): "ring"},
    }
    pieces = [each["room"] for each in rooms if each["item"] == "triforce"]
    assert pieces == [0x36, 0x0D, 0x3D, 0x03, 0x14, 0x0C, 0x2B, 0x2C, 0x42]
    places = {(each["level"], each["room"]) for each in rooms}
    assert len(places) == len(rooms) and sum(level == 0 for level, _ in places) == 128
    assert all((way["level"], way["room"]) in places for each in rooms for way in each["exits"])


@pytest.mark.slow
def test_no_dungeon_starts_with_more_than_the_quest_brings_to_it(zelda):
    quest = open_scenario("quick-quest", zelda)
    with surveying(zelda) as atlas:
        arrivals = [visit[0] for visit in visits(walk_route(quest, atlas))]
        for level in range(2, 10):
            brought = next(each.held for each in arrivals if each.place == atlas.entrances[level])
            given = walk_route(open_scenario(f"dungeon{level}", zelda), atlas).steps()[0].held
            assert all(count <= brought.get(item, 0) for item, count in given.items()), level


KIT = "goal = {{ level = 0 }}\nstart = {{ enter_from = 'south', items = {{ sword = 1, {} }} }}\n".format


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KIT("keys = 1") + route(1, 0x73, 0x63, 0x64), r"route\[2\]: the game has no level 1 room 0x64"),
        (KIT("keys = 0") + route(9, 0x43, 0x44), r"route\[1\]: a wall"),
        (KIT("keys = 0") + route(1, 0x73, 0x63), r"route\[0\]: in level 1 room 0x73 Link needs 1 key, and has none"),
        (KIT("keys = 0") + route(1, 0x53, 0x43), "room 0x53 Link needs 1 bomb"),
        (KIT("bombs = 1, candle = 1") + route(1, 0x53, 0x43), "Set menu = true"),
        (KIT("bombs = 1") + route(1, 0x53, 0x43, 0x44, 0x54), r"route\[1\].*1 key"),
        (KIT("keys = 1") + route(4, 0x30, 0x20), "room 0x30 Link needs the ladder"),
        (KIT("keys = 0") + route(0, 0x55, 0x45), "room 0x55 Link needs the raft"),
        (KIT("keys = 0") + route(0, 0x61, 0x51), r"route\[1\]: nothing leads"),
        (KIT("keys = 0") + route(6, 0x1C, 0x0C), "needs the bow"),
        (KIT("keys = 0") + 'route = [{ level = 1, room = 0x73, objectives = ["boss"] }]', "has no 'boss'"),
        (
            'goal = { level = 4 }\nmilestones = ["sword", "level 4 ladder"]',
            r"milestones\[1\].*0x55 Link needs the raft",
        ),
        ('goal = { level = 4 }\nmilestones = ["the white sword"]', "needs 5 hearts, and has 3"),
        ('goal = { level = 4 }\nmilestones = ["level 2\'s raft"]', "no such thing there"),
        ('goal = { level = 4 }\nmilestones = ["white swrod"]', "'white sword'"),
    ],
)
def test_what_cannot_be_walked_is_refused_with_the_place_and_the_lack(zelda, written, text, message):
    with pytest.raises(InputError, match=message):
        written(text, zelda)


@pytest.mark.parametrize("excuse", ["trust_route = true", "version = 2"])
def test_a_route_that_counts_on_luck_can_still_be_played(practice, written, excuse):
    locked_out = "goal = { level = 0 }\n" + route(1, 0x73, 0x63)
    with pytest.raises(InputError, match="needs 1 key"):
        written(locked_out, practice)
    assert len(written(f"{excuse}\n{locked_out}", practice).route) == 2


@pytest.mark.parametrize(
    ("room", "side", "kit", "milestone", "goal"),
    [
        (0x55, "south", "raft = 1", "level 4 room 0x71", "level = 4"),
        (0x1B, "west", "keys = 0", "level 5 room 0x76", "level = 5"),
        (0x1F, "west", "keys = 0", "room 0x0F", "room = 0x0F"),
        (0x61, "east", "keys = 0", "room 0x60", "room = 0x60"),
        (0x42, "south", "whistle = 1, bombs = 1", "level 7 room 0x79", "level = 7"),
        (0x6D, "north", "candle = 1, bombs = 1", "level 8 room 0x7E", "level = 8"),
        (0x05, "east", "candle = 1, bombs = 1", "level 9 room 0x76", "level = 9"),
        (0x4F, "south", "ladder = 1", "room 0x5F heart container", "item = 'heart-container'"),
        (0x24, "east", "keys = 0", "power bracelet", "item = 'power_bracelet'"),
        (0x34, "south", "rupees = 60", "buy food", "item = 'food'"),
        (0x44, "south", "rupees = 100", "buy bombs", "item = 'bombs'"),
        (0x64, "east", "rupees = 68, letter = 1", "buy red potion", "item = 'potion'"),
        (0x21, "south", "keys = 0", "magic sword", "item = 'sword'"),
    ],
)
def test_each_kind_of_obstacle_is_planned_and_passed(zelda, written, room, side, kit, milestone, goal):
    lane = {0x55: 128, 0x6D: 192, 0x05: 141, 0x4F: 80, 0x34: 128, 0x44: 128, 0x21: 96}.get(room)
    start = f"room = {room}, enter_from = '{side}', hearts = 12, items = {{ sword = 2, {kit} }}"
    start += f", lane = {lane}" if lane else ""
    searched(zelda, written(f"start = {{ {start} }}\ngoal = {{ {goal} }}\nmilestones = ['{milestone}']", zelda))


def test_a_tool_is_used_at_a_place(zelda, written):
    leg = "{ room = 0x77, objectives = ['use bombs'], at = [160, 144] }, { room = 0x78 }"
    rows = searched(zelda, written(f"start.items.bombs = 2\ngoal.legs = 1\nroute = [{leg}]", zelda))
    used = np.flatnonzero(Tracker().advance(rows).gained("bombs"))[0] + 1
    assert abs(int(rows.ram[used, at.X]) - 160) + abs(int(rows.ram[used, at.Y]) - 141) <= 16


@pytest.mark.parametrize("level", [0, 1])
def test_one_step_uses_any_tool_by_buttons(zelda, level):
    tools = [tool for tool in Tool if tool not in (Tool.LETTER, Tool.WHISTLE)]
    items = {tool.name.lower(): 1 for tool in tools} | {"bow": 1, "rupees": 9, "bombs": 3, "potion": 2}
    scenario = Scenario(goal=Goal(level=9), menu=True, start=Start(level=level, health=1, items=items))
    for first, second in permutations(tools, 2):
        chosen = replace(scenario, start=replace(scenario.start, selected=first.name.lower()))
        (shard,) = Environment(zelda, chosen).shards
        shard.restart()
        for action in [0] * 4 * level + [menu_action(second, 2)]:
            shard.step(np.array([action], np.int8))
        before, after = shard.take_rows().ram[-2:].astype(int)
        flying = after[at.STATE + at.BEAM_SLOT : at.STATE + at.ROOM_ITEM_SLOT].any()
        assert after[at.SELECTED_ITEM] == MENU_SLOTS[second] and not after[at.ITEM_MENU]
        assert after[at.POTION] < before[at.POTION] if second == Tool.POTION else flying, (first, second)


def test_actions_keep_their_numbers():
    assert [action_name(action) for action in (0, 7, 8, 15, 16, 17, 24, 52)] == [
        *("move N", "sword W", "bombs N", "item W", "wait", "boomerang N", "bombs W", "letter W")
    ]
    assert [(kind_of(action), direction_of(action)) for action in range(17)] == [divmod(n, 4) for n in range(17)]
    assert len({action_name(action) for action in range(17, ACTION_COUNT)}) == 4 * len(Tool)


@pytest.mark.parametrize("tool", ["bombs", "candle", "arrows", "boomerang"])
@pytest.mark.parametrize("side", range(4))
def test_a_tool_goes_the_way_that_its_action_names(zelda, tool, side):
    start = Start(items={tool: 1, "bow": 1, "rupees": 1}, selected=tool)
    (shard,) = Environment(zelda, Scenario(goal=Goal(level=9), start=start)).shards
    shard.restart()
    shard.step(np.array([(8 if tool == "bombs" else 12) + side], np.int8))
    ram = shard.engine.memory[0]
    slot = next(slot for slot in range(at.BOOMERANG_SLOT, at.ROOM_ITEM_SLOT) if ram[at.STATE + slot])
    ahead, aside = ahead_and_aside(ram, slot, side)
    assert ahead > 8 > aside


def test_with_no_goal_a_win_takes_every_milestone(zelda, written, caplog):
    text = 'start = { level = 1, hearts = 9, items = { sword = 3 } }\nmilestones = ["dungeon 1", "room 0x38"]\n'
    assert searched(zelda, written(text, zelda)).ram[-1, [at.TRIFORCE, at.ROOM]].tolist() == [1, 0x38]
    caplog.set_level("INFO", "triforce")
    written(text + "goal = { item = 'triforce' }", zelda)
    written(text + "goal = { item = 'raft' }", zelda)
    assert "before its last milestone" in caplog.messages[0] and "nothing on its route" in caplog.messages[1]


@pytest.mark.parametrize(
    ("room", "side", "lane", "tool"), [(0x6D, "north", 192, "candle"), (0x67, "south", 112, "bombs")]
)
def test_a_use_that_the_exit_needs_anyway_is_not_made_twice(zelda, written, room, side, lane, tool):
    below = "level = 8, room = 0x7E" if tool == "candle" else f"room = {room}, cave = true"
    text = f"start = {{ enter_from = '{side}', lane = {lane}, hearts = 9, items.{tool} = 1 }}\n"
    text += f"goal.legs = 2\nroute = [{{ room = {room}, objectives = ['use {tool}'] }}, {{ {below} }}]"
    searched(zelda, written(text, zelda))
    if tool == "candle":
        with pytest.raises(InputError, match=r"the bush is at \[160, 96\]"):
            written(text.replace("objectives", "at = [192, 128], objectives"), zelda)


def test_the_guides_mistakes_spend_nothing_that_the_route_needs(zelda):
    rows = concatenate_rows(list(play(zelda, open_scenario("dungeon4", zelda), guide(0.3), seed=1, steps=600)))
    assert rows.ram[:, at.BOMBS].min() >= 2
