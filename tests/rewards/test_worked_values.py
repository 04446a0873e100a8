"""The amounts and rules of the five schemes, on imagined steps."""

import pytest

from replay import Transitions
from replay.zelda.ram.state import CAVE_BIT, ITEMS, START_PLACE, SWORD_CAVE
from rewards import load_scheme

HIT = {"kind": "SWORD", "hits": {"sword": 1}}
HURT = {"damage": 0.5}
CLOSER = {"distance_before": 5, "distance": 4}
AWAY = {"distance_before": 4, "distance": 5}
NEW_ROOM = {"place": 1, "on_route": True}
ARMED = {"inventory": {"sword": 1}}
INTO_CAVE = {"place_before": START_PLACE, "place": SWORD_CAVE, "on_route": True}
OUT_OF_CAVE = {"place_before": SWORD_CAVE, "place": START_PLACE, "on_route": True}
BY_WALLMASTERS = {"wallmasters": True, "on_edge": True}


def got(item, count=1):
    return {"change": {item: count}}


def score(scheme, *steps, **overrides):
    return load_scheme(scheme, overrides).score(Transitions.from_facts(steps))


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, {}),
        ({"damage": 2}, {"penalty-lost-health": -0.75}),
        ({"healing": 0.5}, {"reward-gained-health": 0.75}),
        ({"healing": 1} | HURT, {"reward-gained-health": 0.75}),
        ({"healing": 1} | HURT | got("heart-container"), {"reward-gained-heart-container": 1}),
        (CLOSER, {"reward-move-closer": 0.05}),
        (AWAY, {"penalty-move-away": -0.06}),
        ({"distance_before": 4, "distance": 4}, {"penalty-move-lateral": -0.01}),
        ({"distance_before": 4, "distance": None}, {"penalty-off-wavefront": -0.06}),
        ({"distance_before": None, "distance": 4}, {}),
        (CLOSER | {"moved": False, "exposure_change": 1}, {"penalty-wall-collision": -0.25}),
        ({"moved": False, "at_locked_door": True}, {}),
        ({"moved": False, "exposure_change": 1} | CLOSER | HURT, {"penalty-lost-health": -0.75}),
        ({"exposure_change": 1}, {"penalty-move-danger": -0.5}),
        ({"exposure_change": -1}, {"reward-move-safety": 0.05}),
        ({"exposure_change": 1, "blocking": True, "blocked": True}, {"reward-block-projectile": 0.5}),
        ({"tile_visits": 7}, {}),
        ({"tile_visits": 8}, {"penalty-stuck-tile": -0.08}),
        (CLOSER | {"kind": "SWORD", "hits": {"sword": 3}}, {"reward-hit": 0.25}),
        ({"hits": {"beam": 1}}, {"reward-beam-hit": 0.25}),
        ({"hits": {"bomb": 3}}, {"reward-bomb-hit": 0.75}),
        ({"kind": "BOMBS"} | got("bombs", -1), {"penalty-bomb-miss": -0.5}),
        ({"kind": "SWORD"}, {"penalty-attack-no-enemies": -0.1}),
        ({"kind": "SWORD", "enemies": 1, "beam_ready": True}, {"penalty-attack-miss": -0.06}),
        ({"kind": "SWORD", "enemies": 1, "nearest_ahead": 29}, {"penalty-attack-miss": -0.06}),
        ({"kind": "SWORD", "enemies": 1, "nearest_ahead": 29, "beam_ready": True}, {}),
        (HIT | {"place": SWORD_CAVE}, {"penalty-attack-cave": -1}),
        (HIT | {"place": 0x27F | CAVE_BIT}, {"reward-hit": 0.25}),
        (NEW_ROOM | CLOSER, {"reward-new-location": 0.75}),
        (NEW_ROOM | {"visited": True}, {"reward-revisit-location": 0.05}),
        (NEW_ROOM | {"on_route": False}, {"penalty-wrong-location": -1}),
        ({"place": 1}, {}),
        (INTO_CAVE, {"reward-entered-cave": 0.75}),
        (INTO_CAVE | ARMED, {"penalty-reentered-cave": -1}),
        (OUT_OF_CAVE, {"penalty-left-cave-early": -1}),
        (OUT_OF_CAVE | ARMED, {"reward-left-cave": 0.75}),
        ({"place_before": START_PLACE, "on_route": False}, {"penalty-left-scenario": -0.75}),
        (got("rupees", 5), {"reward-gained-rupees": 0.25}),
        (got("keys", -1), {}),
        ({"place": 1, "on_route": False, "captured": True}, {"penalty-wall-master": -1}),
        (BY_WALLMASTERS, {"penalty-moved-onto-wallmaster": -0.05}),
        (BY_WALLMASTERS | {"kind": "WAIT"}, {"penalty-fighting-wallmaster": -0.05}),
        ({"wallmasters": True, "on_edge_before": True}, {"reward-moved-off-wallmaster": 0.04}),
    ],
)
def test_flat_pays_each_term_when_it_should(facts, expected):
    assert {name: values[0] for name, values in score("flat", facts).raw.items() if values[0]} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("scheme", "facts", "raw", "total"),
    [
        ("flat", HIT | HURT, -0.5, -0.75),
        ("flat", got("sword") | HURT, 0.25, -0.75),
        ("flat", NEW_ROOM | got("map"), 1.75, 1),
        ("flat", got("keys") | HURT, 0.25, -0.75),
        ("flat", got("bombs", 4) | CLOSER, 1.05, 1),
        ("flat", {"place": 1, "captured": True} | HURT, -1.75, -1),
        ("scaled", got("keys", -1) | NEW_ROOM, 1.25, 1),
        ("scaled", {"damage": 0.125}, -0.0625, -0.0625),
        ("scaled", {"damage": 1}, -0.5, -0.5),
        ("scaled", {"damage": 4}, -1, -1),
        ("scaled", {"healing": 1, "health_before": 0.75}, 0.625, 0.625),
        ("scaled", HIT | HURT, 0, 0),
        ("scaled", {"blocked": True} | HURT, 0.25, -0.25),
        ("scaled", got("keys") | HURT, 0.5, 0.5),
        ("scaled", got("rupees", 1), 0.05, 0.05),
        ("scaled", got("rupees", 30), 0.25, 0.25),
        ("pbrs", {"distance_before": 40, "distance": 40, "kind": "WAIT"}, 0.02, 0.02),
        ("pbrs", CLOSER | HURT, -0.25 + 0.052, -0.25 + 0.052),
        ("pbrs", CLOSER | NEW_ROOM | got("sword"), 1.802, 1.052),
        ("pbrs", CLOSER | {"ending": "death"}, 0.25, 0.25),
        ("pbrs", CLOSER | {"ending": "time-limit"}, 0.052, 0.052),
        ("hybrid", {"damage": 1, "health_before": 1.5}, -0.75, -0.75),
        ("hybrid", {"blocked": True} | HURT, 0.25, 0.25),
        ("hybrid", NEW_ROOM | got("sword"), 1.75, 1.75),
        ("hybrid", BY_WALLMASTERS | {"exposure_change": 1}, 0, 0),
        ("hybrid", {"moved": False}, -0.25, -0.25),
        ("sparse", got("triforce") | HURT | {"ending": "win", "kind": "SWORD"}, 1, 1),
        ("sparse", got("triforce") | CLOSER | {"ending": "death"}, 0, 0),
    ],
)
def test_worked_values(scheme, facts, raw, total):
    scores = score(scheme, facts)
    assert (sum(scores.raw.values())[0], scores.total[0]) == pytest.approx((raw, total))


def test_item_tiers():
    tiers = {1: "sword triforce heart-container", 0.5: "bombs compass map food potion letter book", 0.25: "rupees"}
    worth = {item: tier for tier, items in tiers.items() for item in items.split()}
    pickups = [got(item, 5) for item in ITEMS]
    assert len(ITEMS) == 23
    assert score("scaled", *pickups).total.tolist() == [worth.get(item, 0.75) for item in ITEMS]
    assert score("flat", *pickups).total.tolist() == [0.25 if item == "rupees" else 1 for item in ITEMS]


def test_under_scaled_a_drop_of_bombs_gains_if_they_hit_and_loses_if_they_are_wasted():
    wasted = [got("bombs", 4), *[got("bombs", -1)] * 4]
    assert score("scaled", *wasted).total.sum() == -1.5
    assert score("scaled", *wasted, *[{"hits": {"bomb": 1}}] * 4).total.sum() == 1.5


def test_pacing_loses_under_flat_and_nets_nothing_under_undiscounted_pbrs():
    assert score("flat", CLOSER, AWAY).total.sum() == pytest.approx(-0.01)
    assert score("pbrs", CLOSER, AWAY, gamma=1).total.sum() == 0


@pytest.mark.parametrize(
    ("damage", "totals"),
    [
        ({"rule": "strip"}, [-0.75, -0.75]),
        ({"rule": "trade"}, [-0.5, -0.75]),
        ({"rule": "discount", "factor": 0.25}, [-0.6875, -0.5]),
        ({"rule": "keep"}, [-0.5, 0.25]),
        ({"protect": ["equipment"]}, [-0.75, 0.25]),
    ],
)
def test_damage_rules(damage, totals):
    assert score("flat", HIT | HURT, got("keys") | HURT, damage=damage).total.tolist() == totals


@pytest.mark.parametrize(("per", "units"), [("step", 1), ("enemy", 3), ("hit-point", 4), ("kill", 2)])
def test_what_a_hit_is_paid_per(per, units):
    facts = {"hits": {"sword": 3}, "hit_points": {"sword": 4}, "kills": {"sword": 2}}
    assert score("flat", facts, **{"reward-hit.per": per}).total[0] == 0.25 * units


def test_items_as_a_potential_pay_on_pickup_and_are_given_back_when_used():
    steps = got("bombs", 4), {"change": {"bombs": -1}, "collected": {"bombs": 3}}
    scores = score("scaled", *steps, items="potential", gamma=1)
    assert scores.terms["shaping-inventory"].tolist() == [0.5, -0.125]
    assert not scores.terms["reward-gained-bombs"].any()


def test_hybrid_has_a_head_per_group_and_normalises():
    scheme = load_scheme("hybrid")
    scores = scheme.score(Transitions.from_facts([NEW_ROOM | got("keys") | HURT | {"hits": {"beam": 1}}]))
    assert dict(zip(scheme.heads, scores.heads[0], strict=True)) == {"navigation": 1.5, "combat": 0.25, "health": -0.25}
    assert scheme.normalise
