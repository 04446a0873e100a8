"""What reaches the agent of the route, and scenarios that have none."""

import numpy as np
import pytest

from data.batches import concatenate_rows
from data.errors import InputError
from data.format import to_arrow
from data.rows import NO_DISTANCE, Ending
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.env.recording import play
from replay.transitions import Tracker
from replay.zelda.actions import WAIT_ACTION
from replay.zelda.tasks.scenario import scenario_from
from rewards import load_scheme
from training.observation import Observer, groups, usual_groups

ENTRANCE = {"level": 1, "room": 0x73}
IN_THE_DUNGEON = {"start": {"items": {"sword": 1, "keys": 1}}, "goal": {"item": "triforce"}, "max_steps": 300}
TO_THE_KEY = [ENTRANCE, {"level": 1, "room": 0x72, "objectives": ["enemies", "item"]}, ENTRANCE]
TO_THE_LOCK = [ENTRANCE, {"level": 1, "room": 0x63, "objectives": ["enemies"]}]


def dungeon(game, route=None, **changes):
    where = {"route": route} if route else {"start": IN_THE_DUNGEON["start"] | {"level": 1}}
    return scenario_from(IN_THE_DUNGEON | where | changes, game, "test")


def repeat(game, scenario, guidance, actions):
    """What the agent is told before each action, and the rows."""
    observer, told = Observer(usual_groups(guidance, menu=False), guidance), []
    with Environment(game, scenario, guidance=guidance) as environment:
        (shard,) = environment.shards
        shard.restart()
        for action in actions:
            told.append(np.append(observer(shard), shard.action_mask))
            shard.step(np.int8([action]))
        return np.array(told), shard.take_rows()


@pytest.fixture(scope="module")
def actions(game):
    rows = concatenate_rows(list(play(game, dungeon(game, TO_THE_KEY), guide(0.1), seed=0, episodes=1)))
    assert rows.leg.max() >= 2
    return rows.action[1 : np.argmax(rows.leg >= 2) + 1]


@pytest.mark.parametrize(("guidance", "alike"), [("hints", False), ("rewards", True), ("none", True)])
def test_only_hints_tell_the_agent_which_of_two_routes_it_is_on(game, actions, guidance, alike):
    (one, rows), (other, other_rows) = (
        repeat(game, dungeon(game, route), guidance, actions) for route in (TO_THE_KEY, TO_THE_LOCK)
    )
    assert np.array_equal(one, other) == alike and np.abs(one).max() <= 1
    paid = [load_scheme("flat").score(Tracker().advance(each)).total for each in (rows, other_rows)]
    assert np.array_equal(*paid) == (guidance == "none")


def test_guidance_none_is_the_scenario_without_its_route(game, actions):
    rows, bare = (repeat(game, dungeon(game, route), "none", actions)[1] for route in (TO_THE_KEY, None))
    assert to_arrow(rows) == to_arrow(bare)
    assert not (rows.leg.any() or rows.objective.any() or rows.on_route.any()) and (rows.distance == NO_DISTANCE).all()
    assert rows.found[-1] == 2  # the room and its key; the entrance is no find, then or on coming back


def test_with_no_route_link_is_stuck_when_he_has_long_found_nothing(game, actions):
    patience = len(actions)
    _, rows = repeat(
        game, dungeon(game, stuck_steps=patience, max_steps=999), "none", [*actions, *[WAIT_ACTION] * patience]
    )
    assert rows.ending[-1] == Ending.STUCK
    assert rows.step[-1] == np.argmax(rows.found == 2) + patience


def test_an_unguided_agent_sees_what_it_has_taken(game, actions):
    told, rows = repeat(game, dungeon(game), "none", actions)
    features = Observer(usual_groups("none", menu=False), "none").features

    def shown(name, index=0):
        return told[:, features.index((name, index))]

    np.testing.assert_array_equal(shown("taken_in_room", 0x72), rows.found[:-1] == 2)
    assert shown("item_shows").any() and shown("level", 1).all() and shown("door_locked")[0]
    assert shown("held", 22)[[0, -1]].tolist() == [0.25, 0.5]  # keys


@pytest.mark.parametrize(
    ("changes", "guidance", "message"),
    [
        ({}, "hints", "has no route"),
        ({}, "hint", "Did you mean 'hints'"),
        ({"route": TO_THE_KEY, "goal": {"legs": 1}}, "none", "counts legs"),
        ({"goal": {"legs": 1}}, "none", "route has only 0"),
        ({"start": {"room": 0x67}}, "none", "enter_from"),
        ({"start": {"level": 5}}, "none", "start.level is 5"),
        ({"start": {"random_leg": True}}, "none", "needs a route"),
        ({"route": TO_THE_KEY, "start": {"level": 1}}, "hints", "with no route"),
    ],
)
def test_what_needs_a_route_or_a_start_says_so(practice, changes, guidance, message):
    with pytest.raises(InputError, match=message):
        Environment(practice, dungeon(practice, **changes), guidance=guidance)


def test_with_no_route_the_guide_roams_and_does_not_bounce_between_screens(game):
    roaming = scenario_from({"goal": {"item": "triforce"}, "max_steps": 300}, game, "test")
    rows = concatenate_rows(list(play(game, roaming, guide(), seed=0, episodes=8)))
    steps = Tracker().advance(rows)
    assert 0 < (~steps.same_room).sum() < len(steps) / 20


def test_no_two_parts_of_the_observation_fill_in_a_feature_of_one_name():
    parts = groups.LINK, groups.NEARBY, groups.BEARINGS, groups.QUEST, groups.FOES, groups.OUTLOOK
    names = [name for part in parts for name in groups.record_of(part).names]
    assert len(names) == len(set(names)) and sum(map(len, parts)) == len(groups.GROUPS)
