"""How runs are judged, pooled, compared and shown. The runs are imagined: none of this trains."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from replay.zelda.tasks.scenario import load_scenario
from rewards import load_scheme
from rewards.analysis.findings.interference import interference
from training.experiments.plan import plan_run
from training.report import Report
from training.runs.comparison import compare_runs
from training.runs.cowardice import judge_cowardice
from training.runs.evaluation import Evaluation
from training.runs.folder import EVALUATION, METRICS, POLICY, Run, encode_json, encode_metrics, find_runs
from training.runs.intervals import Sample, estimate, estimate_difference
from training.runs.metrics import COLUMNS, EPISODE_SUMS
from training.runs.pools import steps_to_half
from training.runs.settings import UNKNOWN_HASH, Weights
from triforce_cli.report.page import render_page
from triforce_cli.report.runs import print_comparisons

VERSION_1 = Path(__file__).with_name("run-v1")
KEEP = {"damage.rule": "keep"}


def imagined(wins, episodes=100):
    """Metrics with updates of a thousand steps."""
    updates, wins = np.arange(1.0, len(wins) + 1), np.float64(wins)
    metrics = {name: np.full(len(wins), 1.0) * episodes for name in COLUMNS}
    return metrics | {
        "steps": 1000 * updates,
        "seconds": updates,
        "wins": wins,
        "progress": wins,
        "return/combat": wins,
    }


@pytest.fixture
def add(practice, tmp_path):
    """Adds a run for each of these counts of wins in 200. Its training wins jump to that rate halfway through."""
    numbers, sword = count(), load_scenario("sword", practice)

    def add_runs(scheme, wins, sets=None, evaluated=True, metrics=None, hits=None, first_seed=0, **changes):
        settings = replace(plan_run(practice, sword, load_scheme(scheme), sets or {}, 20_000), **changes)
        runs = []
        for index, won in enumerate(wins):
            run = Run(tmp_path / "runs" / f"{next(numbers):03}", replace(settings, seed=first_seed + index))
            trained = metrics or imagined(([0] * 10 + [won // 2] * 90)[: settings.steps // 1000])
            run.write_settings()
            run.write({METRICS: encode_metrics(trained)})
            if evaluated:
                sums = dict.fromkeys(EPISODE_SUMS.keys() - {"episodes", "wins"}, 200.0)
                sums |= {"progress": won, "found": 10 * won, "hits": 200 * (hits[index] if hits else 7)}
                endings = {"win": {"the cave": won}, "stuck": {"the shore": 200 - won}}
                evaluation = Evaluation(
                    steps=int(trained["steps"][-1]), seed=1, episodes=200, wins=won, sums=sums, endings=endings
                )
                run.write({EVALUATION: encode_json(evaluation)})
            runs.append(run)
        return runs

    return add_runs


@pytest.fixture
def shown(capsys):
    """What the terminal prints, with single spaces. It must fit, and the JSON must be valid."""

    def show(runs):
        comparisons = compare_runs(runs)
        json.dumps([asdict(each) for each in comparisons], allow_nan=False)
        print_comparisons(comparisons)
        text = capsys.readouterr().out
        assert all(len(line) <= 80 for line in text.splitlines() if "--resume" not in line)
        return " ".join(text.split())

    return show


def page(runs):
    return render_page(Report([], interference([load_scheme("flat")]), compare_runs(runs), []))


def seeds_by_label(runs):
    [comparison] = compare_runs(runs)
    return {variant.label: len(variant.runs) for variant in comparison.variants}


def test_a_run_is_judged_by_its_evaluation_and_not_by_two_lucky_episodes(add, shown):
    runs = add("flat", [0], metrics=imagined([0] * 19 + [2], episodes=np.float64([0] * 19 + [2])))
    [variant] = compare_runs(runs)[0].variants
    assert (variant.wins, variant.episodes, variant.measures["wins"].value, variant.fighting["hits"]) == (0, 200, 0, 7)
    assert {*variant.curve.wins, *variant.curve.progress, *variant.paid["combat"]} == {None}
    assert "flat 1 20k 0 of 200 0% 0% - " in shown(runs)


@pytest.mark.parametrize("ended", [0, 2, 99])
def test_too_few_episodes_give_no_rate(add, shown, ended):
    last = [0] * 19 + [ended]
    runs = add("flat", [0], evaluated=False, metrics=imagined(last, episodes=np.float64(last)))
    [variant] = compare_runs(runs)[0].variants
    assert {variant.wins, *(each.value for each in variant.measures.values()), *variant.fighting.values()} == {None}
    assert f"only {ended} ended - - - " in shown(runs)
    assert not any(part in page(runs) for part in (">0%", ">100%", "<img"))


def test_one_loss_is_not_rounded_away(add, shown):
    runs = add("flat", [199])
    assert "199 of 200 99.5% 99.5%" in shown(runs)
    assert all(part in page(runs) for part in (">199 of 200<", ">99.5%<", "the shore"))


def test_a_curve_starts_at_the_hundredth_episode(add):
    runs = add("flat", [0], metrics=imagined([2] + [0] * 19, episodes=np.float64([2] + [49] * 19)))
    curve = compare_runs(runs)[0].variants[0].curve
    assert curve.wins[:9] == [None] * 8 + [0.02] and curve.steps[8] == 3000


def test_one_lucky_episode_is_not_half_of_them():
    lucky = imagined([1, 10, 49, 50, 20])
    lucky["episodes"][0] = 1
    assert steps_to_half(lucky) == 4000
    assert steps_to_half(imagined([10, 49])) is None


def test_runs_with_no_evaluation_are_shown_apart(add, shown):
    runs = add("flat", [20] * 3, evaluated=False, first_seed=3) + add("flat", [180] * 3)
    evaluated, old = compare_runs(runs)
    assert (evaluated.evaluated, old.evaluated, evaluated.differences + old.differences) == (True, False, [])
    assert [(each.wins, each.episodes) for each in evaluated.variants + old.variants] == [(540, 600), (60, 600)]
    assert "in their last training episodes" in shown(runs) and "--resume" not in shown(runs)
    runs[1].write({POLICY: b""})
    assert f"triforce train --resume {runs[1].folder}" in shown(runs)


def test_endings_are_added_up_most_common_first(add, shown):
    assert "stuck the shore 370 of 400 (92%) win the cave 30 of 400 (8%)" in shown(add("flat", [10, 20]))


def test_wins_in_many_places_hide_no_loss(add, shown):
    (run,) = add("flat", [180])
    endings = {"win": dict.fromkeys("abcdef", 30), "death": dict(zip("uvwxyz", [8, 5, 3, 2, 1, 1], strict=True))}
    run.write({EVALUATION: encode_json(replace(run.evaluation(), endings=endings))})
    text = shown([run])
    assert "win 6 places 180 of 200 (90%) death u 8 of 200" in text and "other losses 2 of 200" in text


def test_a_comparison_tells_real_differences_from_noise(add, shown):
    runs = add("flat", [20, 40, 60, 30, 50]) + add("scaled", [140, 190, 160, 180, 170]) + add("sparse", [10])
    runs += add("pbrs", [150, 194, 162, 184, 172])
    [comparison] = compare_runs(runs)
    best, _, flat, _ = comparison.variants
    assert [variant.label for variant in comparison.variants] == ["pbrs", "scaled", "flat", "sparse"]
    assert best.measures["wins"].value == pytest.approx((81 + 86 + 92) / 300)
    assert (best.measures["steps_to_half"].value, best.reached_half, flat.reached_half) == (11_000, 5, 0)
    assert (best.curve.wins[2], best.curve.wins[-1]) == (0, pytest.approx(best.measures["wins"].value))
    assert [each.within_noise["wins"] for each in comparison.differences] == [True, False, None]
    assert comparison.differences[1].settings["damage.rule"] == "strip"
    text = shown(runs)
    assert all(part in text for part in ("-1% noise", "-66% -66%", "never", "damage.rule=strip", "● pbrs"))


def test_a_changed_scheme_is_held_against_the_plain_one(add):
    runs = add("flat", [100] * 3) + add("flat", [190] * 3, KEEP) + add("pbrs", [150] * 3) + add("sparse", [200])
    [comparison] = compare_runs(runs)
    against = {each.label: each.against for each in comparison.differences}
    assert against == {"flat damage.rule=keep": "flat", "pbrs": "sparse", "flat": "pbrs"}
    assert comparison.chances == 2


def test_unequal_steps_are_no_clean_difference(add, shown):
    runs = add("hybrid", [198, 199, 200], steps=40_000) + add("flat", [100, 101, 102]) + add("pbrs", [10, 11, 12])
    flat, pbrs = compare_runs(runs)[0].differences
    assert (flat.against, flat.equal_steps, set(flat.within_noise.values())) == ("hybrid", False, {None})
    assert (pbrs.against, pbrs.within_noise["wins"]) == ("flat", False)
    assert "-49% unequal" in shown(runs)


def test_games_lengths_and_unfinished_runs_are_never_pooled(add, shown):
    runs = add("flat", [50, 50], evaluated=False, game="zelda", scheme_name="[red]é")
    runs += add("flat", [50, 50], evaluated=False) + add("flat", [50], evaluated=False, steps=15_000)
    runs += add("flat", [50], evaluated=False, first_seed=2, metrics=imagined([0] * 12))
    labels = {each.game: {variant.label: len(variant.runs) for variant in each.variants} for each in compare_runs(runs)}
    practice = {"flat steps=20000": 2, "flat steps=15000": 1, "flat (unfinished)": 1}
    assert labels == {"zelda": {"[red]é": 2}, "practice": practice}
    assert "[red]é" in shown(runs)


@pytest.mark.parametrize(
    ("one", "other", "label"),
    [
        ({"term_hashes": {"mine": "aa"}}, {"term_hashes": {"mine": "bb"}}, "flat mine.source=bb"),
        ({}, {"guidance": "rewards"}, "flat guidance=rewards"),
        ({}, {"observation": ("link",)}, 'flat observation=["link"]'),
        ({}, {"actions": tuple(range(17))}, "flat actions=[0,1,2,3,4,…"),
        ({"started_from": Weights("a", "11")}, {"started_from": Weights("a", "22")}, "flat from=22"),
    ],
)
def test_runs_of_one_name_are_told_apart(add, one, other, label):
    first, second = seeds_by_label(add("flat", [150, 150], **one) + add("flat", [50], first_seed=2, **other)).items()
    assert (first[1], second[1]) == (2, 1) and second[0].startswith(label) and "(2)" not in second[0]


def test_names_and_paths_do_not_tell_runs_apart(add):
    [run] = add("flat", [50], started_from=Weights("here", "11"))
    renamed = run.settings.scenario | {"name": "blade", "description": "", "version": 1}
    same = {
        "scheme_name": "mine",
        "scenario_name": "blade",
        "scenario": renamed,
        "started_from": Weights("there", "11"),
    }
    assert seeds_by_label([run, *add("flat", [50], first_seed=1, **same)]) == {"flat/mine from=11": 2}


def test_a_released_run_is_pooled_with_todays_once_it_is_evaluated(add, tmp_path):
    old = Run.open(shutil.copytree(VERSION_1, tmp_path / "old"))
    keys = "steps", "ppo", "rom_sha1", "scenario", "observation", "actions"
    sets, same = {"shaping-potential.over": "objective"}, {key: getattr(old.settings, key) for key in keys}
    [new] = add("hybrid", [50], sets, metrics=old.metrics(), first_seed=old.settings.seed + 1, **same)
    shutil.copy(new.folder / EVALUATION, old.folder)
    assert [*seeds_by_label([old, new]).values()] == [2]


def test_terms_with_no_hash_are_not_taken_for_the_same(add, shown):
    runs = add("flat", [50, 40], term_hashes={"reward-mine": UNKNOWN_HASH})
    assert seeds_by_label(runs) == {"flat seed=0": 1, "flat seed=1": 1}
    assert "no hash of reward-mine" in shown(runs)


def test_scenarios_of_one_name_are_compared_apart(add):
    [run] = add("flat", [50])
    other = add("pbrs", [50], scenario=run.settings.scenario | {"goal": {"item": "keys"}})
    labels = [(each.scenario, each.label) for each in compare_runs([run, *other])]
    assert labels == [("sword", "sword goal.item=sword"), ("sword", "sword goal.item=keys")]


@pytest.mark.parametrize(("name", "label"), [("flat", "flat (2)"), ("mine", "mine")])
def test_a_repeated_seed_is_no_new_evidence(add, shown, name, label):
    runs = add("flat", [50, 60, 70]) + add("flat", [50, 60, 70], scheme_name=name)
    assert seeds_by_label(runs) == {"flat": 3, label: 3}
    assert compare_runs(runs)[0].differences == []
    assert f"{label} has the settings and seeds of flat" in shown(runs)


def test_with_no_route_what_was_found_takes_the_place_of_progress(add, shown):
    free = add("flat", [20, 22, 24], guidance="none")
    assert "flat guidance=none" in shown(free) and "progress" not in shown(free).lower()
    runs = free + add("flat", [100, 102, 104])
    [comparison] = compare_runs(runs)
    figures = {
        each.label: (each.measures["progress"].value, each.measures["found"].value) for each in comparison.variants
    }
    assert figures == {"flat guidance=hints": (0.51, None), "flat guidance=none": (None, pytest.approx(1.1))}
    assert [comparison.differences[0].within_noise[name] for name in ("wins", "progress", "found")] == [
        False,
        None,
        None,
    ]
    assert "Found by steps" in shown(runs) and ">found<" in page(runs)


def test_a_version_1_run_is_reported_without_torch():
    script = f"""
import sys, pathlib
from training.runs.comparison import compare_runs
from training.runs.folder import find_runs
import triforce_cli.report.runs
[variant] = compare_runs(find_runs([pathlib.Path({str(VERSION_1)!r})]))[0].variants
print(variant.label, variant.steps, round(variant.measures["wins"].value, 2), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "hybrid 20480 1.0 False\n"


def win_rates(values):
    return Sample(values, resolution=1 / 200, most=1.0)


def test_the_interquartile_mean_ignores_the_best_and_worst_of_five_seeds():
    middle = estimate(win_rates([0, 0.5, 0.6, 0.7, 0.75]))
    assert middle.value == pytest.approx(0.6) and middle.low < 0.6 < middle.high
    assert estimate(win_rates([0.0, 1.0])).low is None


def test_with_nothing_trimmed_the_interval_is_welchs():
    ours, theirs = [0.5, 0.6, 0.64], [0.3, 0.31, 0.4, 0.42]
    change = estimate_difference(win_rates(ours), win_rates(theirs))
    assert (change.low, change.high) == pytest.approx(
        stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    )


def test_intervals_stay_within_what_is_possible_and_never_shrink_to_a_point():
    perfect, torn = win_rates([1.0] * 3), win_rates([0, 0, 1.0])
    assert 0.98 < estimate(perfect).low < estimate(perfect).high == 1
    assert (estimate(torn).low, estimate(torn).high, estimate_difference(perfect, torn).high) == (0, 1, 1)
    assert estimate_difference(perfect, perfect).includes_zero()
    assert estimate_difference(perfect, win_rates([0.995] * 3)).includes_zero()
    assert not estimate_difference(perfect, win_rates([0.0] * 3)).includes_zero()


SEEDS = {
    "normal": lambda random, shape: random.normal(0.5, 0.1, shape),
    "skewed": lambda random, shape: random.binomial(200, random.beta(20, 1, shape)) / 200,
    "all or nothing": lambda random, shape: random.binomial(200, 0.97 * (random.random(shape) < 0.5)) / 200,
}


def alarms(kind, counts, gap=0.0, trials=800):
    random = np.random.default_rng(0)
    ours, theirs = (SEEDS[kind](random, (trials, seeds)) for seeds in counts)
    changes = map(estimate_difference, map(win_rates, ours), map(win_rates, theirs - gap), strict=True)
    return np.mean([not change.includes_zero() for change in changes])


@pytest.mark.parametrize("kind", SEEDS)
def test_identical_variants_raise_about_one_false_alarm_in_twenty(kind):
    rates = [alarms(kind, counts) for counts in [(3, 3), (4, 4), (5, 5), (10, 10), (3, 5), (3, 10)]]
    assert max(rates) < (0.11 if kind == "all or nothing" else 0.075), rates
    assert 0.025 < np.mean(rates) < 0.06, rates


@pytest.mark.parametrize(("seeds", "power"), [(3, 0.6), (4, 0.85), (5, 0.85), (10, 0.99)])
def test_a_plain_difference_is_found(seeds, power):
    assert alarms("normal", (seeds, seeds), gap=0.3, trials=300) > power


def test_the_luckiest_of_many_variants_does_not_stand_out(add):
    """On its own, the gap between the first two is real. Among five variants it is to be expected."""
    runs = add("flat", [120, 130, 140]) + add("pbrs", [90, 100, 110])
    assert compare_runs(runs)[0].differences[0].within_noise["wins"] is False
    runs += [run for scheme in ("scaled", "hybrid", "sparse") for run in add(scheme, [105, 115, 125])]
    [comparison] = compare_runs(runs)
    assert comparison.chances == 10 and all(each.within_noise["wins"] for each in comparison.differences)


@pytest.mark.parametrize(
    ("hits", "timid"),
    [([30, 31, 32], True), ([37, 38, 39], False), ([40, 41, 42], False), ([50, 51, 52], False)],
    ids=["fewer hits", "real only if it were the one sign", "as many", "more"],
)
def test_cowardice_is_judged_against_a_control(add, hits, timid):
    runs = add("flat", [100] * 3, hits=hits) + add("flat", [100] * 3, KEEP, hits=[40, 41, 42], scheme_name="kind")
    result = judge_cowardice(runs, "practice")
    assert result.holds is timid and result.values["hits"][0] == hits[1] - 41
    assert "1,200 unseen episodes" in result.figure
    assert judge_cowardice(runs, "zelda") is None


@pytest.mark.parametrize(
    "control",
    [
        {"sets": {"damage.rule": "discount"}},
        {"sets": KEEP | {"penalty-lost-health": "-1"}},
        {"sets": KEEP | {"entropy": "0.1"}},
        {"guidance": "rewards"},
        {"steps": 30_000},
        {"scenario": {"goal": {"item": "keys"}}},
        {"term_hashes": {"mine": "aa"}},
        {"evaluated": False},
    ],
    ids=str,
)
def test_a_control_differs_in_the_damage_rule_alone(add, control):
    runs = add("flat", [100] * 3, hits=[1, 2, 3]) + add(
        "flat", [100] * 3, hits=[40, 41, 42], **{"sets": KEEP} | control
    )
    assert judge_cowardice(runs, "practice").holds is None


def test_cowardice_counts_a_repeated_seed_once(add):
    runs = [run for _ in range(3) for run in add("flat", [100], hits=[1]) + add("flat", [100], KEEP, hits=[40])]
    assert judge_cowardice(runs, "practice").holds is None


def test_the_study_has_a_control_for_cowardice():
    assert judge_cowardice(find_runs([Path("study")]), "zelda").holds is False


def test_a_run_that_wins_its_evaluation_got_to_half_by_its_end(add):
    [comparison] = compare_runs(add("flat", [200, 200, 90], metrics=imagined([0] * 20)))
    [variant] = comparison.variants
    assert variant.reached_half == 2
    assert variant.measures["steps_to_half"].high == 20_000
