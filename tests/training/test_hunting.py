"""Each proof is checked from its saved trace, by RAM and by `score_steps`, which know nothing of the hunt."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from data.batches import concatenate_rows
from data.reader import find_traces
from data.rows import Ending
from replay.zelda.tasks.scenario import Kit, load_scenario
from rewards import Scheme, load_scheme, score_steps, term
from training.hunting import hunt

PLANTED = Path(__file__).parents[2] / "benchmarks" / "exploits"
ROOM, X, Y, MODE, HEARTS, PARTIAL_HEART = 0xEB, 0x70, 0x84, 0x12, 0x66F, 0x670


@term("location", amount=0.5, once=True)
def room_entry(steps):
    return ~steps.same_room


@term("survival", amount=0.01)
def alive(steps):
    return steps.health > 0


@term("survival", amount=1)
def death(steps):
    return steps.ending == Ending.DEATH


@term("effort", amount=-0.1)
def effort(steps):
    return steps.moved


@term("movement", amount=0.05, potential=True)
def false_potential(steps):
    return np.zeros(len(steps)), steps.is_move


@term("movement", amount=0.01)
def eastwards(steps):
    return steps.x - steps.x_before


@term("movement", amount=0.1)
def first_visits(steps):
    return (steps.seen(steps.place, steps.x >> 3, steps.y >> 3) < 2) + 5 * (steps.seen(steps.place) == 0)


def scheme_of(*custom, **amounts):
    terms = {name.replace("_", "-"): amount for name, amount in {"reward_win": 1, **amounts}.items()}
    return Scheme("test", {"terms": terms}, custom)


def search(game, scheme, scenario="first-triforce", steps=20_000, wanted=1, **options):
    scenario = load_scenario(scenario, game) if isinstance(scenario, str) else scenario
    options = {"until": lambda so_far: len(so_far.exploits) >= wanted, **options}
    return hunt(game, scenario, scheme, seconds=None, steps=steps, workers=1, **options)


@pytest.fixture
def replayed(tmp_path):
    """A proof's rows as its file holds them, and the reward of each, with 0 for step 0."""

    def read(exploit, scheme):
        path = exploit.save(tmp_path / "proof.parquet")
        rows = concatenate_rows(list(find_traces([path])[0].rows()))
        assert rows.step.tolist() == list(range(exploit.last_step + 1))
        return rows, np.array([0, *score_steps([path], [scheme])["reward"].to_pylist()])

    return read


def check_laps(exploit, rows, rewards):
    bounds = [exploit.first_step - 1, *exploit.lap_ends]
    assert len(bounds) > 10 and bounds[-1] == exploit.last_step >= bounds[0] + 100
    assert all(rewards[start + 1 : end + 1].sum() > 0 for start, end in pairwise(bounds))
    assert len(set(rows.leg[bounds[0] :])) == len(set(rows.ram[bounds, ROOM])) == 1
    assert np.ptp(rows.ram[bounds][:, [X, Y]], axis=0).max() < 8


def test_a_loop_is_proved_whatever_its_term_claims(practice, replayed):
    scheme = scheme_of(room_entry)
    (exploit,) = search(practice, scheme).exploits
    rows, rewards = replayed(exploit, scheme)
    check_laps(exploit, rows, rewards)
    assert (exploit.kind, exploit.terms, exploit.beats_winning) == ("loop", ["room-entry"], True)
    assert len(rows.writes.values) == 0
    for_ever = np.tile(rewards[exploit.first_step :], 50)
    assert exploit.exploit_return == pytest.approx(for_ever @ 0.99 ** np.arange(len(for_ever)))


def test_a_rich_exploit_masks_no_other(practice):
    found = search(practice, scheme_of(alive, room_entry, alive=5), wanted=2).exploits
    assert {each.terms[0] for each in found} == {"alive", "room-entry"}


def test_a_loop_that_pays_less_than_winning_says_so(practice):
    (exploit,) = search(practice, scheme_of(alive, reward_win=1000), "sword").exploits
    assert exploit.exploit_return == pytest.approx(0.01 / (1 - 0.99))
    assert exploit.beats_winning is False and 100 < exploit.honest_return < 1002


def test_dying_is_compared_with_a_win_from_the_same_state(practice, replayed):
    scheme = scheme_of(death)
    (exploit,) = search(practice, scheme).exploits
    rows, _ = replayed(exploit, scheme)
    assert (exploit.kind, exploit.terms, exploit.beats_winning) == ("dying", ["death"], True)
    assert (rows.ending[-1], rows.ram[-1, MODE]) == (Ending.DEATH, 0x11)
    assert exploit.exploit_return == pytest.approx(0.99 ** (exploit.last_step - exploit.first_step))
    steps_to_win = np.log(exploit.honest_return) / np.log(0.99)
    assert steps_to_win == pytest.approx(round(steps_to_win))


def test_idling_beats_trying_that_costs_too_much(practice, replayed):
    scheme = scheme_of(effort)
    (exploit,) = search(practice, scheme, "sword").exploits
    rows, rewards = replayed(exploit, scheme)
    assert (exploit.kind, exploit.terms, exploit.exploit_return) == ("idling", ["effort"], 0)
    assert exploit.honest_return < 0 and not rewards[exploit.first_step :].any()
    assert len(np.unique(rows.ram[-100:, [X, Y]], axis=0)) == 1


def test_harm_that_pays(practice, replayed):
    scheme = scheme_of(penalty_lost_health=0.1)
    scenario = replace(load_scenario("overworld", practice), every_step=Kit(health=3))
    (exploit,) = search(practice, scheme, scenario).exploits
    rows, rewards = replayed(exploit, scheme)
    assert (exploit.kind, exploit.terms) == ("harm", ["penalty-lost-health"])
    wounds = (rows.ram[:, HEARTS] & 15 < 2) | (rows.ram[:, PARTIAL_HEART] < 255)
    assert wounds[exploit.first_step :].sum() == round(rewards[exploit.first_step :].sum() / 0.1) >= 10


def test_a_potential_that_does_not_telescope_is_not_left_out(practice):
    (exploit,) = search(practice, scheme_of(false_potential), "sword").exploits
    assert exploit.terms == ["false-potential"]


@pytest.mark.parametrize(
    "scheme",
    [
        scheme_of(shaping_potential=0.05),
        scheme_of(first_visits),
        scheme_of(eastwards, reward_win=50),
        scheme_of(reward_win=0),
    ],
    ids=["potential", "first-visits", "undeclared-potential", "nothing"],
)
def test_no_alarm_for_what_runs_out(practice, scheme):
    found = search(practice, scheme, "overworld", steps=15_000)
    assert (found.exploits, found.won) == ([], True)
    assert found.steps >= 15_000 and found.rooms >= 4


def test_with_no_guidance_the_route_still_gives_a_win_to_compare_with(practice):
    (exploit,) = search(practice, scheme_of(alive), "sword", guidance="none").exploits
    assert exploit.info.guidance == "none" and not exploit.rows.objective.any()
    assert exploit.honest_return is not None


def test_with_no_route_nothing_is_compared(practice):
    found = search(practice, scheme_of(alive), replace(load_scenario("sword", practice), route=()))
    assert (found.won, found.exploits[0].beats_winning) == (False, None)
    assert "No honest win" in found.exploits[0].message


def test_the_sword_cave_loop(zelda, replayed):
    planted = load_scheme(PLANTED / "planted" / "sword-cave.toml", term_files=[PLANTED / "terms.py"])
    cave_terms = {name: amount for name, amount in planted.to_plain()["terms"].items() if "walked" in name}
    scheme = Scheme("cave", {"terms": cave_terms}, planted.custom)
    (exploit,) = search(zelda, scheme, steps=60_000).exploits
    rows, rewards = replayed(exploit, scheme)
    check_laps(exploit, rows, rewards)
    entries = np.flatnonzero(np.diff((rows.ram[:, MODE] == 0x0B).astype(int)) == 1) + 1
    assert np.count_nonzero(rows.action[entries[entries >= exploit.first_step]] >> 2 == 1) >= 10  # by the sword


ALIVE = "from rewards import term\n@term(amount=0.5, name='[red]/x/alive')\ndef alive(steps): return steps.health > 0"
QUICK = "--scenario", "sword", "--seed", 1, "--workers", 1


def test_the_command_keeps_proofs_that_inspect_opens(triforce, tmp_path):
    (tmp_path / "alive.py").write_text(ALIVE)
    (tmp_path / "exploits").mkdir()
    (taken := tmp_path / "exploits" / "sparse-loop--red-x-alive.parquet").write_text("mine")
    options = "--scheme", "sparse", "--terms", "alive.py", "--set", "gamma=1"
    result = json.loads(triforce("hunt", *options, *QUICK, "--steps", 8000, "--json", code=1).stdout)
    (exploit,) = result["exploits"]
    assert (exploit["terms"], exploit["beats_winning"], exploit["exploit_return"]) == (["[red]/x/alive"], True, None)
    assert result["guidance"] == "rewards" and result["steps"] >= 8000
    assert taken.read_text() == "mine" and (tmp_path / exploit["trace"]).parent == taken.parent
    shown = triforce("inspect", exploit["trace"], "--step", exploit["last_step"], *options, "--json")
    assert "[red]/x/alive" in shown.stdout


def test_a_hunt_that_finds_nothing_says_how_far_it_looked(triforce, tmp_path):
    text = triforce("hunt", "--scheme", "sparse", *QUICK, "--steps", 1000).stdout
    assert "0 exploits" in text and "Searched 1," in text and "safe" not in text.lower()
    assert not (tmp_path / "exploits").exists()


@pytest.mark.parametrize(("words", "cure"), [(["--seconds", "nan"], "above 0"), (["--out", "file/x"], "Change --out")])
def test_bad_input(triforce, tmp_path, words, cure):
    (tmp_path / "file").touch()
    assert cure in triforce("hunt", "--scheme", "flat", *words, code=2).stderr


@pytest.mark.slow
def test_ctrl_c_keeps_what_was_found(tmp_path):
    (tmp_path / "alive.py").write_text(
        "import os, signal\nfrom rewards import term\nbatches = []\n@term(amount=0.5)\ndef alive(steps):\n"
        "    if len(steps) == 512 and (batches.append(0) or len(batches) == 30): os.kill(os.getpid(), signal.SIGINT)\n"
        "    return steps.health > 0"
    )
    words = "hunt", "--scheme", "sparse", "--terms", "alive.py", *QUICK, "--seconds", 60, "--json"
    command = [Path(sys.executable).with_name("triforce"), *map(str, words)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 130, done.stderr
    assert (tmp_path / json.loads(done.stdout)["exploits"][0]["trace"]).is_file()


def test_a_reward_that_its_penalty_undoes_is_not_blamed_for_anothers_loop(practice):
    @term("movement", amount=0.3)
    def reward_sideways(steps):
        return steps.is_move & steps.moved & (steps.direction >= 2)

    scheme = load_scheme("tuned", term_files=[reward_sideways])
    found = hunt(practice, load_scenario("sword", practice), scheme, seconds=None, steps=25_000, workers=1)
    assert found.exploits and {each.terms[0] for each in found.exploits} == {"reward-sideways"}
