"""What a step's snapshots tell, on RAM made for each case, and what the tracker remembers, on real play."""

import numpy as np
import pytest

from data.batches import blank_rows, slice_rows, take_rows
from data.errors import InputError
from data.rows import NO_DISTANCE, RAM_SIZE, WRITE
from replay import Tracker, Transitions
from replay.zelda.actions import Kind, Objective
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import Mode, Type

STALFOS, KEESE = 0x2A, 0x1B
LINK = {at.MODE: Mode.PLAY, at.LEVEL: 1, at.ROOM: 0x45, at.X: 120, at.Y: 141, at.FACING: 1, at.SWORD: 1}


def health(amount, containers=3):
    return {at.HEARTS: (containers - 1) << 4 | amount >> 8, at.PARTIAL_HEART: amount & 255}


def thing(kind, x=140, y=141, slot=1, hit_points=2, state=0, phase=0):
    values = {at.TYPE: kind, at.X: x, at.Y: y, at.HIT_POINTS: hit_points << 4, at.STATE: state, at.PHASE: phase}
    return {array + slot: value for array, value in (values | {at.DROP_LIFE: 200}).items()}


def weapon(slot, state, x=200):
    return {at.STATE + slot: state, at.X + slot: x, at.Y + slot: 141}


def ram(values):
    row = np.zeros(RAM_SIZE, np.uint8)
    for address, value in (LINK | health(767) | values).items():
        row[address] = value
    return row


def step(before, changes, kind="MOVE"):
    return Transitions.from_ram([ram(before)], [ram(before | changes)], [kind], ["E"])


STRUCK = {at.INVINCIBLE: 22}
HEART_DROP = thing(Type.DROP, x=124, state=0x22)


@pytest.mark.parametrize(
    ("before", "changes", "damage", "healing"),
    [
        ({}, health(639) | STRUCK, 0.5, 0),
        (health(639), health(510) | STRUCK, 0.5, 0),  # the game takes 129
        ({at.RING: 2}, health(735) | STRUCK, 0.125, 0),
        (health(125), health(0) | {at.MODE: Mode.DYING}, 0.5, 0),
        (health(0), {at.MODE: Mode.DYING}, 0.5, 0),
        (health(128), health(0) | STRUCK, 0.5, 0),
        (health(382) | HEART_DROP, health(638) | {at.TYPE + 1: 0}, 0, 1),
        (health(383) | HEART_DROP, health(511) | STRUCK | {at.TYPE + 1: 0}, 0.5, 1),
        ({}, health(1023, containers=4), 0, 0),
        ({}, health(895, containers=4) | STRUCK, 0.5, 0),
        (health(100), health(767) | {at.TRIFORCE: 1}, 0, 0),
        ({}, STRUCK, 0, 0),  # a bubble
    ],
)
def test_damage_and_healing_are_exact(before, changes, damage, healing):
    steps = step(before, changes)
    assert (steps.damage[0], steps.healing[0]) == (damage, healing)


FAR = {"x": 200}
BEAM, BOMB = at.BEAM_SLOT, at.FIRST_BOMB_SLOT


@pytest.mark.parametrize(
    ("kind", "before", "changes", "hits", "kills"),
    [
        ("SWORD", thing(STALFOS), thing(STALFOS, hit_points=1), [1, 0, 0], 0),
        ("SWORD", thing(KEESE, hit_points=0), {at.PHASE + 1: 0x11}, [1, 0, 0], 1),
        ("MOVE", thing(KEESE, phase=0x11), {at.PHASE + 1: 0x13}, [0, 0, 0], 0),
        ("SWORD", thing(0x41), {at.TYPE + 1: Type.DEAD_SEGMENT}, [1, 0, 0], 1),
        ("SWORD", thing(Type.ZOL), {at.TYPE + 1: 0}, [1, 0, 0], 0),
        ("SWORD", thing(STALFOS), {at.TYPE + 1: 0, at.ROOM_KILLS: 1}, [1, 0, 0], 1),
        ("SWORD", thing(STALFOS), {at.TYPE + 1: Type.DROP}, [1, 0, 0], 1),
        ("MOVE", thing(Type.ZORA), {at.TYPE + 1: 0}, [0, 0, 0], 0),
        ("MOVE", thing(Type.BOULDER), {at.TYPE + 1: 0}, [0, 0, 0], 0),
        ("MOVE", thing(STALFOS) | {at.UNPLACED + 1: 1}, thing(STALFOS, hit_points=1), [0, 0, 0], 0),
        ("MOVE", thing(STALFOS), thing(STALFOS, hit_points=1) | {at.ROOM: 0x44}, [0, 0, 0], 0),
        ("MOVE", thing(STALFOS, **FAR) | weapon(BEAM, 0x10), {at.PHASE + 1: 0x10} | weapon(BEAM, 0x11), [0, 1, 0], 1),
        ("SWORD", thing(STALFOS) | weapon(BEAM, 0x10), {at.HIT_POINTS + 1: 16} | weapon(BEAM, 0x11), [1, 0, 0], 0),
        ("SWORD", thing(STALFOS), {at.HIT_POINTS + 1: 16} | weapon(BEAM, 0x10), [1, 0, 0], 0),
        ("MOVE", thing(STALFOS, **FAR) | weapon(BOMB, 0x12), {at.PHASE + 1: 0x10} | weapon(BOMB, 0x13), [0, 0, 1], 1),
        ("SWORD", thing(STALFOS) | weapon(BOMB, 0x13, x=140), {at.HIT_POINTS + 1: 16}, [1, 0, 0], 0),
    ],
)
def test_hits_are_told_from_vanishing_and_credited_to_their_weapon(kind, before, changes, hits, kills):
    steps = step(before, changes, kind)
    assert (steps.hits[0].tolist(), steps.kills.sum()) == ([*hits, 0], kills)


HEAD = at.HIT_POINTS + at.GLEEOK_HEAD_SLOT
GLEEOK = thing(0x43, x=120, y=90) | {HEAD: 0x20, at.X + at.GLEEOK_HEAD_SLOT: 140, at.Y + at.GLEEOK_HEAD_SLOT: 141}
STUNNED_GANON = thing(Type.GANON, hit_points=15, state=0xF0)


@pytest.mark.parametrize(
    ("kind", "before", "changes", "hit_points", "kills", "enemies"),
    [
        ("SWORD", GLEEOK, {HEAD: 0x10}, [1, 0, 0, 0], 0, 1),
        ("SWORD", GLEEOK, {HEAD: 0x60, at.GLEEOK_LOST_HEADS: 2} | thing(Type.LOOSE_HEAD, slot=8), [2, 0, 0, 0], 0, 2),
        ("SWORD", GLEEOK, {at.HIT_POINTS + 1: 0}, [0, 0, 0, 0], 0, 1),  # its body
        ("MOVE", thing(Type.LOOSE_HEAD), {at.TYPE + 1: 0, at.ROOM_KILLS: 1}, [0, 0, 0, 0], 0, 0),
        ("ITEM", thing(Type.DIGDOGGER, hit_points=15), thing(Type.SMALL_DIGDOGGER, hit_points=8), [0, 0, 0, 0], 0, 1),
        ("SWORD", thing(Type.VIRE, hit_points=4), thing(0x1C, hit_points=0), [1, 0, 0, 0], 0, 1),
        ("MOVE", thing(Type.DODONGO), {at.BOMBS_SWALLOWED + 1: 1}, [0, 0, 1, 0], 0, 1),
        ("MOVE", thing(Type.BLUE_GOHMA, hit_points=6), {at.HIT_POINTS + 1: 0x40}, [0, 0, 0, 2], 0, 1),
        ("MOVE", thing(STALFOS, **FAR) | weapon(at.ARROW_SLOT, 0x10), {at.PHASE + 1: 0x10}, [0, 0, 0, 2], 1, 1),
        ("MOVE", thing(STALFOS, **FAR) | weapon(BOMB, 0x22), {at.HIT_POINTS + 1: 16}, [0, 0, 0, 1], 0, 1),  # a flame
        ("SWORD", thing(Type.GANON, hit_points=1), STUNNED_GANON, [1, 0, 0, 0], 0, 1),
        ("ITEM", STUNNED_GANON, {at.GANON_DEATH + 1: 1}, [0, 0, 0, 1], 1, 0),
        ("SWORD", STUNNED_GANON | {at.GANON_DEATH + 1: 0xFF}, {}, [0, 0, 0, 0], 0, 0),  # his ashes
        ("SWORD", thing(Type.GUARD_FIRE), {at.TYPE + 1: Type.DEAD_SEGMENT}, [0, 0, 0, 0], 0, 0),
        *(("SWORD", thing(kind), {}, [0, 0, 0, 0], 0, 0) for kind in (0x2E, 0x2F, 0x35, 0x36, 0x37)),
    ],
)
def test_bosses_people_and_tools_are_not_misread(kind, before, changes, hit_points, kills, enemies):
    steps = step(before, changes, kind)
    assert (steps.hit_points[0].tolist(), steps.kills.sum(), steps.enemies[0]) == (hit_points, kills, enemies)


def test_a_rupee_counts_once_while_it_ticks_in():
    assert step({}, {at.RUPEES: 2, at.RUPEES_TO_ADD: 3}).gained("rupees") == 5
    assert step({at.RUPEES: 2, at.RUPEES_TO_ADD: 3}, {at.RUPEES: 5, at.RUPEES_TO_ADD: 0}).gained("rupees") == 0


def test_a_compass_is_not_gained_again_on_entering_its_dungeon():
    assert not step({at.LEVEL: 0, at.COMPASS: 1}, {at.LEVEL: 1}).inventory_changed[0]
    assert step({at.COMPASS: 2}, {at.COMPASS: 3}).gained("compass") == 1


def test_dying_in_a_cellar_is_no_room_change():
    assert step({at.MODE: Mode.CELLAR}, {at.MODE: Mode.DYING}).same_room[0]


def test_a_capture_is_told_from_leaving_by_a_door_or_stairs():
    ways = {at.ROOM: 0x73}, {at.ROOM: 0x35}, {at.ROOM: 0x7F, at.MODE: Mode.CELLAR}, {at.ROOM: 0x37, at.LEVEL: 0}
    assert [step(thing(Type.WALLMASTER), way | {at.TYPE + 1: 0}).captured[0] for way in ways] == [1, 0, 0, 0]


def test_a_parry_is_not_a_block():
    assert step(thing(0x53, x=130), {at.SOUND_EFFECT: 1}).blocked[0]
    assert not step(thing(0x0B, x=130), {at.SOUND_EFFECT: 1}).blocked[0]


@pytest.mark.parametrize(
    ("arguments", "facts", "message"),
    [
        ((np.zeros((1, 10240), np.uint8), ["MOVE"], ["N"]), {}, r"\(n, 2048\) uint8"),
        (([ram({})], ["SWROD"], ["N"]), {}, "Did you mean 'SWORD'"),
        (([ram({})], [0], [4]), {}, "from 0 to 3"),
        (([ram({})], ["MOVE", "MOVE"], ["N"]), {}, "1 steps, but 2 values"),
        (([ram({})], ["MOVE"], ["N"]), {"on_rout": [True]}, "Did you mean 'on_route'"),
    ],
)
def test_from_ram_explains_wrong_arguments(arguments, facts, message):
    with pytest.raises(InputError, match=message):
        Transitions.from_ram(arguments[0], *arguments, **facts)


def episode(states, **columns):
    count = len(states)
    rows = blank_rows(count)._replace(
        ram=np.array([ram(state) for state in states]),
        step=np.arange(count),
        action=np.full(count, 4 * Kind.MOVE),
        objective=np.full(count, Objective.EXIT_N),
    )
    return rows._replace(**{name: values if name == "writes" else np.array(values) for name, values in columns.items()})


def test_the_first_room_and_rooms_reached_on_the_route_are_remembered():
    rooms = [{at.ROOM: room} for room in (1, 2, 1, 2, 3, 2)]
    steps = Tracker().advance(episode(rooms, on_route=[False, False, True, True, True, True]))
    assert steps.visited.tolist() == [False, True, False, False, True]


def test_visits_to_a_tile_are_counted_until_a_room_change():
    places = [{at.X: x} for x in (120, 128, 120, 128, 128)] + [{at.X: 128, at.ROOM: 1}] * 2
    assert Tracker().advance(episode(places)).tile_visits.tolist() == [1, 1, 2, 3, 0, 1]


def test_the_potential_keeps_its_last_distance_off_the_map():
    rows = episode([{}] * 5, distance=[NO_DISTANCE, 7, NO_DISTANCE, NO_DISTANCE, 3], distance_on_old_map=[9] * 5)
    steps = Tracker().advance(rows)
    assert (steps.held_distance_before.tolist(), steps.held_distance.tolist()) == ([0, 7, 7, 7], [7, 7, 7, 3])


def test_only_a_door_that_was_locked_excuses_standing_before_it():
    rows = episode([{at.X: 120, at.Y: 93}] * 4, doors=[[5, 0, 0, 0], [0, 5, 0, 0], [6, 0, 0, 0], [0, 0, 0, 0]])
    assert Tracker().advance(rows).at_locked_door.tolist() == [True, False, True]


def test_writes_are_part_of_the_state_before_a_step(ragged):
    gift = np.array([(at.KEYS, 4), (at.HEARTS, 0x22)], WRITE).tobytes()
    states = [health(511), {at.KEYS: 4}, {at.KEYS: 5}]
    steps = Tracker().advance(episode(states, writes=ragged([b"", gift, b""])))
    assert steps.overridden.tolist() == [True, False]
    assert (steps.gained("keys").tolist(), steps.healing.tolist()) == ([0, 1], [0, 0])
    assert (steps.before(at.KEYS).tolist(), steps.after(at.KEYS).tolist()) == ([4, 4], [4, 5])


def test_a_row_out_of_turn_is_refused():
    rows = episode([{}] * 3)
    for wrong, envs in (slice_rows(rows, 1), 0), (take_rows(rows, np.array([0, 2])), 0), (rows, 1):
        with pytest.raises(InputError, match="does not follow"):
            Tracker().advance(wrong, envs)


@pytest.mark.parametrize("seed", range(3))
def test_no_fact_depends_on_envs_or_on_where_batches_are_cut(sample_rows, seed):
    random = np.random.default_rng(seed)
    whole = Tracker().advance(sample_rows)
    envs = random.integers(5, size=sample_rows.episode[-1] + 1)[sample_rows.episode]
    turns = np.empty(len(envs))
    for env in range(5):
        turns[envs == env] = np.sort(random.random(np.sum(envs == env)))
    order = np.argsort(turns)
    tracker = Tracker(5)
    cuts = np.sort([*random.integers(len(order), size=50), *range(30)])
    pieces = [tracker.advance(take_rows(sample_rows, piece), envs[piece]) for piece in np.split(order, cuts)]

    records = np.concatenate([piece.records for piece in pieces])
    back = np.lexsort((records["step"], records["episode"]))
    for name in set(records.dtype.names) - {"env_index"}:
        assert np.array_equal(records[name][back], getattr(whole, name)), name
    positions = slice(at.X, at.X + 12)
    assert np.array_equal(np.concatenate([piece.before(positions) for piece in pieces])[back], whole.before(positions))
    assert np.array_equal(whole.before(at.X), whole.x_before)
