"""Terms that look at an episode's past, amounts that follow a schedule, and the potential over a route."""

import json
from collections import Counter

import numpy as np
import pytest

from data.batches import slice_rows, take_rows
from data.errors import InputError
from replay import Tracker, Transitions
from rewards import TermFile, load_scheme, term


@term("location", amount=0.5)
def reward_first_visit(steps):
    return steps.seen(steps.level, steps.room) == 0


@term(amount=1, when=lambda steps: steps.hurt)
def hurt_here_before(steps):
    return steps.seen(steps.room)


@term(amount=1, when=lambda steps: steps.seen(steps.health) == 0)
def new_health(steps):
    return steps.health


OURS = [reward_first_visit, hurt_here_before, new_health]


@pytest.fixture(scope="module")
def rows(sample_rows):
    return slice_rows(sample_rows, 0, int(np.searchsorted(sample_rows.episode, 12)))


@pytest.fixture(scope="module")
def steps(rows):
    return Tracker().advance(rows)


def test_seen_counts_earlier_states_from_the_first(rows, steps):
    first_visits, earlier = [], []
    for step, ram in zip(rows.step, rows.ram, strict=True):
        if step == 0:
            places, rooms = Counter(), Counter()
        else:
            first_visits.append(places[ram[0x10], ram[0xEB]] == 0)
            earlier.append(rooms[ram[0xEB]])
        places[ram[0x10], ram[0xEB]] += 1
        rooms[ram[0xEB]] += 1
    scheme = load_scheme("sparse", term_files=OURS)
    for _ in range(2):  # scoring a batch again does not count it again
        paid = scheme.score(steps).raw
        np.testing.assert_array_equal(paid["reward-first-visit"], 0.5 * np.array(first_visits))
        np.testing.assert_array_equal(paid["hurt-here-before"], np.array(earlier) * steps.hurt)
    assert paid["reward-first-visit"].sum() > 10 and not paid["new-health"][steps.step == 1].any()


@pytest.mark.parametrize("seed", range(3))
def test_no_payment_depends_on_the_batches_or_on_how_episodes_are_mixed(rows, steps, seed):
    random = np.random.default_rng(seed)
    scheme = load_scheme("sparse", {"reward-new-room": 1, "reward-rare-tile": 1, "penalty-frame": -1}, OURS)
    envs, turns = rows.episode % 3, np.zeros(len(rows.step))
    for env in range(3):
        turns[envs == env] = np.sort(random.random(np.sum(envs == env)))
    order, tracker = np.argsort(turns), Tracker(3)
    cuts = np.unique([*range(40), *random.integers(len(order), size=30)])
    paid = [scheme.score(tracker.advance(take_rows(rows, part), envs[part])).matrix for part in np.split(order, cuts)]
    mixed = order[rows.step[order] > 0]
    np.testing.assert_array_equal(np.hstack(paid)[:, np.argsort(mixed)], scheme.score(steps).matrix)


def test_the_built_in_terms_are_off_and_pay_what_they_say(rows, steps):
    names = "reward-new-room", "reward-rare-tile", "penalty-frame"
    assert not {*names} & {*load_scheme("hybrid").term_names}
    paid = load_scheme("sparse", dict(zip(names, (1, 1, -1), strict=True))).score(steps).raw
    assert -paid["penalty-frame"].sum() == np.diff(rows.buttons.offsets)[rows.step > 0].sum()
    assert paid["reward-new-room"].sum() == sum(
        len({*steps.place[steps.episode == each], 0x77}) - 1 for each in range(12)
    )
    still = np.flatnonzero(~steps.moved[1:] & (steps.step[1:] > 1)) + 1
    np.testing.assert_allclose(paid["reward-rare-tile"][still] ** -2, paid["reward-rare-tile"][still - 1] ** -2 + 1)


def test_what_link_held_before_a_step_is_what_he_held_after_the_last(steps):
    later = np.flatnonzero(steps.step > 1)
    assert steps.gained("keys").any()
    np.testing.assert_array_equal(steps.held_before("keys")[later], steps.held("keys")[later - 1])


def test_an_imagined_step_follows_only_its_own_start():
    imagined = Transitions.from_facts([{"place_before": 1, "place": 2}, {"place_before": 1, "place": 2}, {}])
    assert load_scheme("sparse", {"reward-new-room": 1}).score(imagined).total.tolist() == [1, 1, 0]


def test_a_batch_that_was_not_scored_is_not_passed_over(rows):
    tracker, scheme = Tracker(), load_scheme("sparse", term_files=OURS)
    tracker.advance(slice_rows(rows, 0, 10))
    with pytest.raises(InputError, match="missed the steps before step 10"):
        scheme.score(tracker.advance(slice_rows(rows, 10, 20)))


@pytest.mark.parametrize("batch", [1, 64, 10**6])
@pytest.mark.parametrize(
    "body",
    [
        "new = [room not in state for room in steps.room]; state.update(steps.room); return new",
        "state.add(len(state)); return steps.moved * len(state)",
        "return np.random.default_rng().random(len(steps))",
        "last = [*state][:1] or [0]; state.clear(); state.add(steps.x[-1]); return np.diff(steps.x, prepend=last) != 0",
    ],
)
def test_a_term_with_hidden_state_is_caught_in_any_batch_size(rows, body, batch):
    source = f"import numpy as np\nfrom rewards import term\nstate = set()  # {batch}\n"
    source += f"@term(amount=1)\ndef sly(steps):\n    {body}\n"
    scheme, tracker = load_scheme("sparse", term_files=[TermFile("sly.py", source)]), Tracker()
    with pytest.raises(InputError, match=r"sly\.py: sly gave two values.*steps\.seen"):
        for start in range(0, 200, batch):
            scheme.score(tracker.advance(slice_rows(rows, start, start + batch)))


def test_seen_under_a_condition_is_refused(steps):
    @term(amount=1)
    def sometimes(steps):
        return steps.seen(steps.room) if steps.hit.any() else steps.hit

    with pytest.raises(InputError, match="not under an `if`"):
        load_scheme("sparse", term_files=[sometimes]).score(steps)


def test_a_users_term_keeps_a_name_that_was_built_in_later(steps):
    @term(amount=2)
    def penalty_frame(steps, schedule: int = 3):
        return steps.hurt * schedule

    assert load_scheme("sparse", term_files=[penalty_frame]).score(steps).raw["penalty-frame"].max() == 6


@pytest.mark.parametrize("address", [0x200, 0x6530, -1, slice(0xF0, 0x110), slice(0x7F0, 0x810)])
def test_an_address_that_traces_lack_is_named(steps, address):
    for read in steps.before, steps.after:
        with pytest.raises(InputError, match=r"do not hold address.*0x0 to 0xff and 0x33f to 0x7ff"):
            read(address)
    assert steps.after(slice(None)).shape == (len(steps), 2048)


def test_rescoring_says_which_point_of_a_schedule_it_used(triforce, tmp_path):
    (tmp_path / "fade.toml").write_text("[terms]\nreward-hit = { amount = 2, schedule = [[0.2, 1], [0.6, 0]] }")
    totals = []
    for share in None, 0.5, 1:
        done = triforce(
            "rescore",
            "samples/guide.parquet",
            "--scheme=fade.toml",
            "--json",
            *[f"--set=schedule_at={share}"] * bool(share),
        )
        scheme = json.loads(done.stdout)["schemes"]["fade"]
        assert scheme["schedule_at"] == (share or 0) and f"at {share or 0:.0%} of training" in done.stderr
        totals.append(scheme["total"])
    assert totals == pytest.approx([totals[0], totals[0] / 4, 0]) and totals[0] > 0
    with pytest.raises(InputError, match="must rise"):
        load_scheme("flat", {"reward-hit.schedule": [[0.5, 1], [0.2, 0]]})


def test_a_potential_over_the_route_has_no_sawtooth_and_telescopes(sample_rows):
    steps = Tracker().advance(sample_rows)
    by_objective, by_route = (
        load_scheme("pbrs", {"shaping-potential.over": over, "gamma": 1}).score(steps)
        for over in ("objective", "route")
    )
    onward = steps.on_route & ~steps.terminated
    assert by_objective.shaping[onward].mean() < -0.5
    np.testing.assert_allclose(by_route.shaping[onward], 0.05)
    walking = (
        steps.same_room & (steps.enemies_before == 0) & (steps.objective == steps.objective_before) & ~steps.terminated
    )
    np.testing.assert_allclose(by_route.shaping[walking], by_objective.shaping[walking], atol=1e-9)
    sums = np.bincount(steps.episode, by_route.shaping)
    np.testing.assert_allclose(sums[steps.episode[steps.terminated]], 0, atol=1e-9)


@pytest.mark.parametrize("test", ['steps.ending == "death"', 'steps.kind != "MOVE"', 'np.isin(steps.direction, ["N"])'])
def test_comparing_a_numbered_fact_with_a_word_names_the_cure(tmp_path, test):
    file = tmp_path / "mine.py"
    file.write_text(f'import numpy as np, rewards\n@rewards.term("x", amount=1)\ndef mine(steps):\n    return {test}\n')
    with pytest.raises(InputError, match=r'line 4: steps.\w+ holds numbers.*is_any\("\w+", "\w+"\)'):
        load_scheme("sparse", term_files=[file])


def test_numbered_facts_are_asked_for_by_name(rows, steps):
    assert steps.is_any("ending", "win", "death").sum() == np.isin(rows.ending, [1, 2]).sum() > 0
    np.testing.assert_array_equal(steps.is_any("kind", "move"), steps.is_move)
    with pytest.raises(InputError, match="DEATH"):
        steps.is_any("ending", "deth")
