"""`flat` against real steps that the original implementation scored. It differs only where that one is wrong."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from data.batches import blank_rows
from data.rows import NO_DISTANCE
from replay import Tracker, Transitions
from replay.zelda.actions import Objective
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEMS, START_PLACE, SWORD_CAVE
from rewards import load_scheme

NEEDING_A_WALK = ["wall-collision", "move-danger", "move-safety", "move-closer", "move-away", "move-lateral"]
NEEDING_A_WALK += ["off-wavefront"]
CAVE_TERMS = ["entered-cave", "reentered-cave", "left-cave", "left-cave-early", "left-scenario"]
FLAT = load_scheme("flat")


class Reference:
    def __init__(self, file):
        self.table = pq.read_table(file)
        self.outcomes = [dict(pairs) for pairs in self.table["outcomes_before"].to_pylist()]
        self.before, self.after = (
            np.frombuffer(b"".join(self.table[name].to_pylist()), np.uint8).reshape(-1, 2048)
            for name in ("ram_before", "ram_after")
        )
        self.arguments = self.before, self.after, self["action_kind"], self["action_direction"]
        self.steps = Transitions.from_ram(*self.arguments)
        self.from_ram = FLAT.score(self.steps)
        self.tracked = FLAT.score(Tracker().advance(self.rows()))
        self.hidden_damage = self.steps.hurt & (self["health_lost"] == 0)
        self.foresight = self["lookahead"] | (self["hits_discounted"] > 0)
        self.vanished = ~self.foresight & (self["hits"] > self["hits_observed"])

    def __getitem__(self, column):
        return self.table[column].to_numpy()

    def rows(self):
        """The same play as a trace, with its recorded distances, routes and locked doors."""
        first = self["step"] == 0
        row = np.arange(len(first)) + first.cumsum()
        rows = blank_rows(row[-1] + 1)
        rows.ram[row - 1], rows.distance[row - 1] = (
            self.before,
            np.nan_to_num(self["wavefront_before"], nan=NO_DISTANCE),
        )
        rows.ram[row], rows.step[row] = self.after, self["step"] + 1
        rows.distance_on_old_map[row] = np.nan_to_num(self["wavefront_after"], nan=NO_DISTANCE)
        rows.action[row], rows.objective[:] = 4 * self.steps.kind + self.steps.direction, Objective.ENEMIES
        rows.on_route[row], rows.doors[row - 1] = self["on_route"].astype(bool), 5 * self["at_locked_door"][:, None]
        return rows

    def theirs(self, term):
        return np.array([outcomes.get(full(term), 0) for outcomes in self.outcomes])

    def differs(self, term, scores=None):
        return ~np.isclose((scores or self.from_ram).raw[full(term)], self.theirs(term))

    def ours(self, term):
        return self.tracked.raw[full(term)] != 0


def full(term):
    (name,) = {f"reward-{term}", f"penalty-{term}"} & {*FLAT.catalogue}
    return name


@pytest.fixture(scope="module")
def reference(reference_steps_file):
    return Reference(reference_steps_file)


def test_terms_that_ram_reproduces_agree_on_every_row(reference):
    items = [f"gained-{item}" for item in ITEMS if item not in ("rupees", "bombs")]
    wallmaster = ["moved-onto-wallmaster", "fighting-wallmaster", "moved-off-wallmaster"]
    for term in [*items, *wallmaster, "bomb-miss", "block-projectile"]:
        assert reference.theirs(term).any() and not reference.differs(term).any(), term
    for term in CAVE_TERMS:
        assert not reference.differs(term)[reference["scenario"] == "overworld-sword"].any(), term


def test_terms_that_need_a_route_or_a_history_are_zero_from_ram_alone(reference):
    for term in [*NEEDING_A_WALK[3:], "stuck-tile", "new-location", "revisit-location", "wrong-location"]:
        assert not reference.from_ram.raw[full(term)].any(), term
    assert np.array_equal(reference.differs("wall-collision") & ~reference.hidden_damage, locked_out(reference))


def locked_out(reference):
    return reference["at_locked_door"] & ~reference.steps.moved & reference.steps.is_move & ~reference.steps.hurt


def test_walking_agrees_given_the_recorded_distances(reference):
    distances = {"distance_before": reference["wavefront_before"], "distance": reference["wavefront_after"]}
    passed_in = FLAT.score(
        Transitions.from_ram(*reference.arguments, **distances, at_locked_door=reference["at_locked_door"])
    )
    for scores in passed_in, reference.tracked:
        for term in NEEDING_A_WALK:
            expected = np.where(reference.hidden_damage | reference.steps.came_round, 0, reference.theirs(term))
            assert np.allclose(scores.raw[full(term)], expected), term


def test_damage_that_half_hearts_or_a_pickup_hid_is_seen(reference):
    ringed = reference.before[:, at.RING] > 0
    assert np.array_equal(reference.differs("lost-health"), reference.hidden_damage & (reference["health_gained"] == 0))
    assert (reference.differs("lost-health") & ringed).sum() == reference.differs("lost-health").sum() == 66
    assert reference.hidden_damage.sum() == 66 + 4
    assert (reference.from_ram.total[reference.hidden_damage] <= 0).all()
    small = (reference.steps.healing > 0) & (reference["health_gained"] == 0)
    assert np.array_equal(reference.differs("gained-health"), small)
    assert reference.steps.healing[small].max() < 0.5


def test_rupees_and_bombs_are_paid_once_at_the_pickup(reference):
    before, after = reference.before.astype(int), reference.after.astype(int)
    owned = [(ram[:, at.RUPEES] + ram[:, at.RUPEES_TO_ADD]).clip(max=255) for ram in (before, after)]
    assert np.array_equal(reference.ours("gained-rupees"), owned[1] > owned[0])
    assert (reference.differs("gained-rupees") & ~reference.ours("gained-rupees")).sum() == 85
    assert reference.ours("gained-bombs").sum() == 27


def test_hits_are_paid_once_where_they_show(reference):
    steps, seen = reference.steps, reference["hits_observed"]
    assert np.array_equal(steps.hits.sum(axis=1), seen)
    assert reference.vanished.sum() == 20
    paid = sum(reference.ours(term).astype(int) for term in ("hit", "beam-hit", "bomb-hit"))
    assert np.array_equal(paid > 0, (seen > 0) & ~(steps.hit_near_wallmaster & (steps.hits[:, 2] == 0)))
    assert (paid <= seen).all()
    # The original calls a beam's or a bomb's late hit the sword's, if it failed to foresee it.
    late = (steps.hits[:, 2] > 0) | ((steps.hits[:, 1] > 0) & ~steps.beam_ready)
    fair = ~(reference.foresight | reference.vanished)
    assert (late & fair & reference.differs("hit")).sum() == 9
    for term in "hit", "beam-hit", "attack-cave":
        assert not reference.differs(term)[fair & ~late].any(), term


def test_useless_swings(reference):
    steps, fair = reference.steps, ~reference.foresight
    assert not (reference.ours("attack-miss") & steps.hit).any()
    assert np.array_equal(reference.differs("attack-no-enemies"), steps.captured & steps.is_swing)
    # The original let a far enemy in front and a near one elsewhere excuse a swing together.
    mixed = reference.ours("attack-miss") & (steps.nearest_enemy <= 28) & np.isfinite(steps.nearest_ahead)
    assert mixed.sum() == 26 - 2  # on two, a hit shows
    assert np.array_equal(reference.differs("attack-miss")[fair], mixed[fair])


def test_every_capture_is_noticed_and_is_no_wrong_turn(reference):
    captured = reference["ending"] == "failure-wallmastered"
    assert np.array_equal(reference.ours("wall-master"), captured)
    assert not reference.ours("wrong-location")[captured].any()


def test_rooms_agree_given_the_recorded_routes(reference):
    steps = reference.steps
    start = steps.place_before[reference["step"] == 0][(reference["step"] == 0).cumsum() - 1]
    returned = (steps.place == start) & ~steps.same_room
    # The sword cave's terms apply in every scenario here, and only in one there.
    by_cave = (steps.place == SWORD_CAVE) | (steps.place_before == SWORD_CAVE)
    unrouted = (reference["scenario"] == "overworld-sword") & (steps.place_before == START_PLACE)
    # The original pays nothing where a swing carries Link into another room.
    swung = ~(steps.is_move | steps.same_room | steps.captured)
    excused = returned | by_cave | unrouted | steps.captured | swung
    for term in "new-location", "revisit-location", "wrong-location":
        assert not reference.differs(term, reference.tracked)[~excused].any()
    assert swung.sum() == 2
    assert (returned & (reference.theirs("new-location") > 0)).sum() == 21
    assert not reference.ours("new-location")[returned].any()


def test_stuck_tiles_agree_until_the_hits_that_clear_them_differ(reference):
    disputed = reference.steps.is_move & ((reference["hits"] > 0) != reference.steps.hit)
    fair = np.ones(len(disputed), bool)
    for row in np.flatnonzero(disputed):
        fair[row:] &= reference["episode"][row:] != reference["episode"][row]
    assert np.count_nonzero(reference.theirs("stuck-tile")[fair]) > 200
    assert not reference.differs("stuck-tile", reference.tracked)[fair].any()


def test_stripping_and_the_clamp_agree_wherever_the_terms_do(reference):
    same = ~np.any([reference.differs(name.split("-", 1)[1], reference.tracked) for name in FLAT.term_names], axis=0)
    same &= ~reference.hidden_damage
    assert same.mean() > 0.95
    assert np.allclose(reference.tracked.total[same], reference["value"][same])
