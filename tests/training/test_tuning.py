"""`triforce tune`, on the practice cartridge."""

import json
import signal
import tomllib
from pathlib import Path

import pytest

from data.errors import InputError
from replay.zelda.tasks.scenario import load_scenario
from rewards import load_scheme
from training.hunting import Hunt
from training.runs.evaluation import Evaluation
from training.runs.folder import find_runs
from training.tuning.outcome import judge
from training.tuning.proposals import leader, omissions, openings
from training.tuning.rehearsal import Rehearsal
from training.tuning.space import Space
from training.tuning.trials import Result

PAID_TO_LIVE = (
    "from rewards import term\n@term('time', amount=1)\ndef reward_alive(steps):\n    return steps.step > 0\n"
)
WALL, MISS = "penalty-wall-collision", "penalty-attack-miss"


@pytest.mark.slow
def test_it_closes_an_exploit_survives_ctrl_c_and_confirms_on_fresh_seeds(triforce, start, small, wait_until, tmp_path):
    (tmp_path / "mine.py").write_text(PAID_TO_LIVE)
    (tmp_path / "base.toml").write_text('extends = "sparse"')
    (tmp_path / "short.toml").write_text(
        "goal = { legs = 1 }\nmax_steps = 60\nroute = [{ room = 0x77 }, { room = 0x67 }]"
    )
    out = tmp_path / "new" / "better.toml"
    options = "tune", *small[1:], "--scheme=base.toml", "--terms=mine.py", "--scenario=short.toml", "--steps=512"
    options += f"--out={out}", "--workers=1", "--fix=reward-win", "--json"

    stopped = start(*options, "--minutes=2")
    wait_until(lambda: len(find_runs([tmp_path / "new"])) > 1 or stopped.poll() is not None)
    stopped.send_signal(signal.SIGINT)
    assert "To go on" in stopped.communicate()[1] and "Not confirmed" in out.read_text()

    result = json.loads(triforce(*options, "--minutes=0.2").stdout)
    assert [(each["term"], each["why"]) for each in result["changes"]] == [("reward-alive", "exploit")]
    written = tomllib.loads(out.read_text())
    assert written == {"extends": "../base.toml", "terms": {"reward-alive": result["changes"][0]["after"]}}
    assert 0 < written["terms"]["reward-alive"] < 0.02  # for ever at γ = 0.99, it must be worth less than the win
    trials, confirming = (find_runs([Path(f"{out}.tuning", part)]) for part in ("trials", "confirmation"))
    assert {run.settings.seed for run in trials}.isdisjoint(run.settings.seed for run in confirming)
    for key, scheme in ("before", tmp_path / "base.toml"), ("after", out):
        terms = load_scheme(scheme, term_files=[tmp_path / "mine.py"]).to_plain()["terms"]
        wins = [run.evaluation().wins for run in confirming if run.settings.scheme["terms"] == terms]
        assert (result[key]["episodes"], result[key]["wins"]) == (200 * len(wins), sum(wins))

    assert "other settings" in triforce(*options, "--seed=1", code=2).stderr
    out.write_text(out.read_text() + "# mine")
    assert "already exists" in triforce(*options, code=2).stderr


@pytest.mark.slow
def test_it_never_replaces_a_file_that_the_scheme_builds_on(triforce, tmp_path):
    (tmp_path / "a.toml").write_text('extends = "flat"')
    (tmp_path / "b.toml").write_text('extends = "a.toml"')
    assert "builds on" in triforce("tune", "--scheme=b.toml", "--out=a.toml", "--force", code=2).stderr
    assert "is a folder" in triforce("tune", "--scheme=flat", "--out=.", code=2).stderr


def test_signs_stay_unless_a_bound_lets_them_change():
    space = Space(load_scheme("flat"), [MISS], ["reward-hit=-1,1", "penalty-frame=-0.1,-0.001"])
    wanted = space.moved(space.start, {WALL: 1, MISS: -1, "reward-hit": -5})
    assert space.changes(wanted) == {WALL: -0.00025, "reward-hit": -1, "penalty-frame": -0.001}


@pytest.mark.parametrize(
    ("fixed", "bounds", "message"),
    [
        (["reward-hti"], [], "reward-hit"),
        ([], ["reward-hit=1"], "LOW,HIGH"),
        ([], ["reward-hit=0,nan"], "LOW,HIGH"),
        ([WALL], [f"{WALL}=-1,0"], "both"),
    ],
)
def test_a_wrong_limit_is_explained(fixed, bounds, message):
    with pytest.raises(InputError, match=message):
        Space(load_scheme("flat"), fixed, bounds)


def test_rehearsal_makes_fumbling_cheap_and_spares_what_kills(game):
    flat = load_scheme("flat")
    rehearsal = Rehearsal(game, load_scenario("dungeon1", game), "rewards", "headless", 0)
    cheaper = rehearsal.fumbles(flat, 0.01)
    assert -0.1 < cheaper[WALL] < 0 and "penalty-lost-health" not in cheaper
    assert rehearsal.ranking(flat.with_overrides(cheaper)) > rehearsal.ranking(flat)


def test_signposts_replace_a_potential_and_are_kept_or_dropped_as_one(game):
    rehearsal = Rehearsal(game, load_scenario("first-triforce", game), "rewards", "headless", 0)
    signposts = {"reward-move-closer": 0.05, "penalty-move-away": -0.05, "shaping-potential": 0}
    assert rehearsal.signposts(load_scheme("pbrs")) == signposts
    assert rehearsal.signposts(load_scheme("flat")) == {}  # it has some

    space = Space(load_scheme("pbrs"))
    first = openings(space, rehearsal)[0].amounts
    assert space.changes(first).items() > signposts.items() and "penalty-wrong-location" not in space.changes(first)
    assert (
        space.changes(space.undo(first, "penalty-move-away")).keys() == space.changes(first).keys() - signposts.keys()
    )
    fixed = Space(load_scheme("pbrs"), ["shaping-potential"])
    assert not any(fixed.changes(each.amounts).keys() & signposts.keys() for each in openings(fixed, rehearsal))


def test_a_change_is_kept_only_if_a_trial_without_it_did_worse_and_fresh_seeds_agree():
    space = Space(load_scheme("flat"))
    both = space.start | {WALL: -0.01, MISS: -0.01}
    results = [Result(0, "", space.start, 0.1, Path(), 1), Result(1, "", both, 0.9, Path(), 1)]
    assert [each.amounts for each in omissions(results, results[1], space, {WALL: -0.01})] == [space.undo(both, MISS)]
    results.append(Result(2, "", space.undo(both, MISS), 0.88, Path(), 1))
    lead = leader(results, space)
    assert lead.number == 2 and not list(omissions(results, lead, space, {}))

    def outcome(before, after, space=space, caps=None):
        evaluations = (
            [Evaluation(steps=1, seed=0, episodes=200, wins=wins, sums={}, endings={}) for wins in each]
            for each in (before, after)
        )
        hunt = Hunt(exploits=[], steps=1, seconds=1, rooms=1, won=True, unpaid=[])
        return judge(space, results, lead, lead.amounts, caps or {}, hunt, *evaluations, "progress", lambda: hunt)

    better = outcome([0, 10], [150, 190])
    assert (better.verdict, better.changes) == ("better", [(WALL, -0.25, -0.01, "mattered", (0.88, 0.1), ())])
    for rung_score, why in (0.45, "unclear"), (0.1, "mattered"):  # being pruned proves little
        results[0], results[2] = (
            results[0]._replace(score=None, rungs=((2, rung_score),)),
            lead._replace(rungs=((2, 0.5),)),
        )
        assert [each.why for each in outcome([0, 10], [150, 190]).changes] == [why]
    for rungs, expected in (((2, 0.1), (4, 0.3)), ("mattered", (0.5, 0.1))), (((4, 0.3),), ("untested", None)):
        results[0] = results[0]._replace(rungs=rungs)  # the leader had no score at the fourth
        assert [(each.why, each.scores) for each in outcome([0, 10], [150, 190]).changes] == [expected]
    assert outcome([0, 160], [150, 190]).verdict == "unclear"
    assert outcome([190, 150], [150, 190]).changes == []
    assert outcome([0, 0], [0, 0], caps={WALL: -0.5}).changes == []  # the input was within that cap
    bounded = Space(load_scheme("flat"), bounds=[f"{WALL}=-0.1,-0.001"])
    assert [each.why for each in outcome([0, 0], [0, 0], bounded).changes] == ["bound"]
