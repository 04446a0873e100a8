import numpy as np
import pytest

from data.batches import take_rows
from data.reader import SAMPLES, find_traces
from data.rows import Ending, Ragged
from rewards import load_scheme, load_schemes
from rewards.analysis.findings.interference import WORST_CASE, footnote, interference
from training.report import make_report


def findings_of(traces, schemes, **options):
    (game,) = make_report(traces, [], load_schemes(schemes), **options).games
    return {finding["name"]: finding["schemes"] for finding in game.figures["findings"]}


@pytest.fixture(scope="module")
def found():
    return findings_of(find_traces([SAMPLES]), ["flat", "scaled", "pbrs", "hybrid", "sparse"])


def test_the_samples_give_every_finding_of_traces_its_data(found):
    lacking = {
        name for name, results in found.items() for each in results.values() if each["verdict"] == "too little data"
    }
    assert (len(found), lacking) == (23, {"cowardice"})


def test_the_samples_hold_a_pickup_of_every_item(found):
    assert found["items-alike"]["flat"]["values"]["unseen"] == []


@pytest.mark.parametrize(
    ("name", "repair"),
    [
        *[(name, "scaled") for name in ("size-ignored", "trade-unseen", "hit-cancels-progress", "need-ignored")],
        *[(name, "scaled") for name in ("items-alike", "key-unpaid", "pickups-erased", "amounts-ignored")],
        *[("bomb-ledger", "scaled"), ("stripping", "hybrid"), ("clamp", "hybrid"), ("unnormalised", "hybrid")],
    ],
)
def test_a_fault_holds_under_flat_and_its_repair_repairs_it(found, name, repair):
    assert (found[name]["flat"]["verdict"], found[name][repair]["verdict"]) == ("holds", "repaired")


def test_the_worked_figures(found):
    assert found["hit-cancels-progress"]["flat"]["values"] == {"steps": 15}
    assert found["size-ignored"]["scaled"]["values"]["per_half_heart"][1] == pytest.approx(-0.25)
    assert found["bomb-ledger"]["flat"]["values"] == {"one": [0.75, 0.5], "drop": [0, -1]}
    assert found["bomb-ledger"]["scaled"]["values"]["drop"] == [1.5, -1.5]
    assert found["pacing"]["flat"]["values"] == {"net": -0.01}
    assert found["pacing"]["pbrs"]["values"]["telescoping_error"] == 0
    assert found["pacing"]["pbrs"]["verdict"] == "does not hold"


def test_verdicts_follow_the_scheme_and_not_its_name(sample_traces):
    changed = findings_of(
        sample_traces, [load_scheme("flat", {"reward-used-key": 0.25}), load_scheme("pbrs", {"gamma": 1})]
    )
    assert changed["key-unpaid"]["flat"]["verdict"] == "repaired"
    assert (changed["pacing"]["pbrs"]["verdict"], changed["pacing"]["pbrs"]["values"]["net"]) == ("holds", 0)


def test_a_claim_holds_only_with_its_own_numbers(found):
    assert (
        found["many-signals"]["flat"]["values"]["signals"],
        len(found["items-unseen"]["flat"]["values"]["unseen"]),
    ) == (53, 14)
    for name, scheme in ("many-signals", "flat"), ("items-unseen", "flat"), ("patches", "pbrs"):
        assert found[name][scheme]["verdict"] == "does not hold"
    assert found["clamp-pile-ups"]["flat"]["verdict"] == "does not hold"  # a single penalty passes -1 on most
    assert found["one-scalar"]["pbrs"]["verdict"] == "does not hold"  # it is still one scalar, so that is no repair


CHANGES = [
    ("many-signals", {"reward-win": 1, "reward-used-key": 1, "penalty-frame": -0.001}, "holds"),
    ("hit-cancels-progress", {"reward-move-closer": 0.01}, "does not hold"),
    ("need-ignored", {"reward-gained-health.urgency": -0.9}, "does not hold"),
    ("trade-unseen", {"damage.rule": "keep", "penalty-lost-health": -5}, "holds"),
    ("pickups-erased", {"damage.rule": "discount"}, "does not hold"),
    ("clamp-pile-ups", {"penalty-stuck-tile": 0, "penalty-move-away": -0.9, "clamp": [-1, 9]}, "holds"),
    ("items-alike", {"items": "potential", "reward-gained-keys": 0.5}, "repaired"),
    ("amounts-ignored", {"items": "potential"}, "repaired"),
]


def test_each_verdict_is_of_what_its_claim_says(sample_traces):
    schemes = [load_scheme("flat").with_overrides(changes, name) for name, changes, _ in CHANGES]
    results = findings_of(sample_traces, schemes)
    assert {name: results[name][name]["verdict"] for name, _, _ in CHANGES} == {name: each for name, _, each in CHANGES}


def test_verdicts_follow_the_play():
    honest = findings_of(find_traces([SAMPLES / "guide.parquet"]), ["flat"])
    assert honest["clamp"]["flat"]["values"]["below"] == 0
    assert honest["clamp-pile-ups"]["flat"]["verdict"] == "does not hold"
    assert honest["overrides-unpaid"]["flat"]["verdict"] == "too little data"


def test_a_refill_that_was_not_recorded_as_one_would_show_as_reward(found, sample_rows, write_trace):
    """So "overrides never score" is a check that can fail: here each refill's health is left out of `writes`."""
    assert found["overrides-unpaid"]["flat"]["verdict"] == "holds"
    rows = take_rows(
        sample_rows, np.isin(sample_rows.episode, sample_rows.episode[np.diff(sample_rows.writes.offsets) > 0])
    )
    writes = rows.writes.values.copy()
    writes[2::3] -= writes[2::3] == 0xFF  # just short of what was really written
    broken = write_trace(rows._replace(writes=Ragged(rows.writes.offsets, writes)))
    assert findings_of(find_traces([broken]), ["flat"])["overrides-unpaid"]["flat"]["verdict"] == "does not hold"


def test_batches_and_workers_change_no_finding(found):
    for name, results in findings_of(find_traces([SAMPLES]), ["flat", "pbrs"], batch_rows=257, workers=1).items():
        for scheme, result in results.items():
            assert [result[key] for key in ("figure", "steps", "verdict")] == [
                found[name][scheme][key] for key in ("figure", "steps", "verdict")
            ]


@pytest.mark.parametrize(
    ("situation", "scheme", "outcome"),
    [
        ("a kill with damage", "flat", (-0.5, -0.75, -0.75)),
        ("the sword with damage", "flat", (0.25, -0.75, -0.75)),
        ("new room with an item", "flat", (1.75, 1.75, 1)),
        ("a key with damage", "flat", (0.25, -0.75, -0.75)),
        ("bombs, a step closer", "flat", (1.05, 1.05, 1)),
        ("key used, new room", "scaled", (1.25, 1.25, 1)),
        ("wall, danger, damage*", "flat", (-0.75, -0.75, -0.75)),
    ],
)
def test_the_interference_table(situation, scheme, outcome):
    assert interference([load_scheme(scheme)])[situation][scheme][:3] == outcome


@pytest.mark.parametrize(
    ("schemes", "said"),
    [(["flat", "sparse"], "as -1.5 (flat):"), (["scaled", "pbrs"], "as -1 (scaled, pbrs):"), (["sparse"], "No scheme")],
)
def test_the_footnote_is_of_the_schemes_shown(schemes, said):
    assert said in footnote(interference(load_schemes(schemes))[WORST_CASE])


def test_the_triforce_of_another_dungeon_is_not_the_first_ones():
    traces = find_traces([SAMPLES / "dungeon2.parquet", SAMPLES / "dungeon3.parquet"])
    assert any(rows.ending[-1] == Ending.WIN for trace in traces for rows in trace.whole_episodes())
    assert findings_of(traces, ["flat"])["items-unseen"]["flat"]["steps"] == 0
