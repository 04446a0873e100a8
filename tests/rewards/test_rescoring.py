"""What must hold of any rescoring, checked on real play."""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from data.batches import concatenate_rows, slice_rows, take_rows
from data.reader import SAMPLES, find_traces
from data.rows import WRITE, Ending
from replay import Tracker
from replay.zelda.ram import addresses as at
from rewards import Scheme, load_scheme, load_schemes, score_episodes, score_steps
from rewards.analysis.agreement import agreement, rank_agreement
from rewards.analysis.rescoring import rescore
from rewards.analysis.summary import summarise
from rewards.schemes import BUILT_IN_SCHEMES
from rewards.terms.catalogue import BUILT_IN

SCHEMES = load_schemes(BUILT_IN_SCHEMES)
INVENTORY = load_scheme("pbrs", {"items": "potential", "gamma": 0.9})


@pytest.fixture(scope="module")
def steps(sample_rows):
    return Tracker().advance(sample_rows)


@pytest.mark.parametrize("scheme", [load_scheme("pbrs"), load_scheme("hybrid", {"gamma": 1}), INVENTORY])
def test_shaping_telescopes_on_every_episode(scheme, steps, sample_traces):
    scores = scheme.score(steps)
    first, last = np.flatnonzero(steps.step == 1), np.flatnonzero(steps.ending)
    assert steps.terminated.any() and steps.truncated.any()
    # Each step's Φ(s′), recovered from what it was paid, is the next step's Φ(s).
    arrived = (scores.shaping + scores.potential) / scheme.gamma
    going_on = np.flatnonzero(steps.ending == 0)
    assert np.allclose(arrived[going_on], scores.potential[going_on + 1])
    assert not arrived[steps.terminated].round(12).any() and arrived[steps.truncated].any()
    discounted = np.add.reduceat(scheme.gamma ** (steps.step - 1) * scores.shaping, first)
    assert np.allclose(discounted, scheme.gamma ** steps.step[last] * arrived[last] - scores.potential[first])


@pytest.mark.parametrize("scheme", [*SCHEMES, load_scheme("hybrid", {"clamp": [-0.3, 0.3], "damage.rule": "strip"})])
def test_the_parts_of_a_reward_add_up(scheme, steps):
    scores = scheme.score(steps)
    assert np.allclose(scores.heads.sum(axis=1), scores.total)
    assert np.allclose(sum(scores.categories.values()), sum(scores.terms.values()))
    assert np.allclose(sum(scores.terms.values()), scores.unclamped + scores.shaping)


def test_a_step_scores_the_same_alone_or_among_others_and_with_shared_work(steps):
    shared = {}
    for scheme in [*SCHEMES, INVENTORY]:
        together = scheme.score(steps, shared).total
        assert np.array_equal(together, scheme.score(steps).total)
        rows = np.argsort(-np.abs(together))[:3000:60]
        assert [scheme.score(steps.take([row])).total[0] for row in rows] == together[rows].tolist()


def test_batch_size_and_workers_never_change_a_result(sample_rows, write_trace, monkeypatch):
    monkeypatch.setattr(sys.modules["replay.transitions.scan"], "SPAN_ROWS", 2000)
    path = write_trace(sample_rows)
    pq.write_table(pq.read_table(path), path, row_group_size=1500)
    (usual,) = rescore(find_traces([path]), SCHEMES, workers=1)
    assert usual.steps == np.count_nonzero(sample_rows.step)
    for workers, batch_rows in (3, 8192), (1, 1613), (2, 100_000):
        (other,) = rescore(find_traces([path]), SCHEMES, workers=workers, batch_rows=batch_rows)
        assert np.array_equal(other.episodes, usual.episodes)
        for ours, theirs in zip(other.schemes, usual.schemes, strict=True):
            for name in "terms", "rules", "returns":
                assert np.array_equal(getattr(ours, name), getattr(theirs, name))


def test_the_statistics_are_those_of_the_steps(steps, sample_rows, write_trace):
    (result,) = rescore(find_traces([write_trace(sample_rows)]), SCHEMES)
    first = np.flatnonzero(steps.step == 1)
    for totals in result.schemes:
        scores, weights = totals.scheme.score(steps), totals.scheme.gamma ** (steps.step - 1)
        assert totals.total == pytest.approx(scores.total.sum())
        assert np.allclose(totals.returns["discounted"], np.add.reduceat(weights * scores.clamped, first))
        assert np.allclose(totals.returns["discounted_shaping"], np.add.reduceat(weights * scores.shaping, first))
        assert totals.terms["count"].tolist() == np.count_nonzero(scores.matrix, axis=1).tolist()
        assert np.allclose(totals.terms["sum"], scores.matrix.sum(axis=1))
        assert totals.terms["raw"].sum() + totals.rules["change"].sum() == pytest.approx(totals.total)


def test_an_episode_scores_the_same_whatever_came_before_it(sample_rows, steps):
    order = np.random.default_rng(0).permutation(sample_rows.episode[-1] + 1)
    shuffled = Tracker().advance(take_rows(sample_rows, np.argsort(order[sample_rows.episode], kind="stable")))
    back = np.argsort(shuffled.episode, kind="stable")
    for scheme in [*SCHEMES, INVENTORY]:
        assert np.array_equal(scheme.score(shuffled).total[back], scheme.score(steps).total)


@pytest.mark.parametrize("address", [at.KEYS, at.BOW, at.BOMBS, at.RAFT, at.POTION])
def test_what_a_scenario_grants_never_scores(ragged, address, sample_rows):
    rows = concatenate_rows([slice_rows(sample_rows, 0, 200)])
    expected = Tracker().advance(rows)
    rows.ram[100:, address] += 1
    gift = np.array([(address, rows.ram[99, address] + 1)], WRITE).tobytes()
    granted = Tracker().advance(rows._replace(writes=ragged([gift * (row == 100) for row in range(200)])))
    for scheme in [*SCHEMES, INVENTORY]:
        assert np.array_equal(scheme.score(granted).total, scheme.score(expected).total)
    assert (SCHEMES[0].score(Tracker().advance(rows)).total != SCHEMES[0].score(expected).total).sum() == 1


def test_play_with_no_route_gets_every_term_that_needs_none(sample_rows, steps):
    nowhere = np.full_like(sample_rows.distance, -1)
    blind = sample_rows._replace(distance=nowhere, distance_on_old_map=nowhere, objective=0 * sample_rows.objective)
    scheme = load_scheme("flat", {"shaping-potential": 0.05})
    routed, unrouted = scheme.score(steps).raw, scheme.score(Tracker().advance(blind)).raw
    for name in scheme.term_names:
        needs_route = name.endswith(("closer", "away", "lateral", "wavefront", "-location", "potential"))
        assert np.array_equal(unrouted[name], 0 * routed[name] if needs_route else routed[name]), name


def test_games_are_never_pooled_and_identical_files_both_count(sample_rows, write_trace):
    rows = take_rows(sample_rows, sample_rows.episode == 0)
    other, real = write_trace(rows, "a.parquet", game="practice"), write_trace(rows, "b.parquet", game="zelda")
    copy = write_trace(rows, "c.parquet", game="zelda", rom_sha1="of another revision")
    twice, once = (summarise(result, SCHEMES) for result in rescore(find_traces([other, real, copy]), SCHEMES))
    assert [(each["game"], each["episodes"]) for each in (twice, once)] == [("zelda", 2), ("practice", 1)]
    assert twice["schemes"]["flat"]["total"] == pytest.approx(2 * once["schemes"]["flat"]["total"])


def test_an_unfinished_episode_is_truncated_and_a_bare_start_is_no_episode(sample_rows, write_trace):
    rows = concatenate_rows([slice_rows(sample_rows, 0, 30), slice_rows(sample_rows, 0, 1)])
    (result,) = rescore(find_traces([write_trace(rows)]), SCHEMES)
    assert result.episodes[["steps", "ending"]].tolist() == [(29, Ending.STOPPED)]


def with_endings(sample_rows, *endings):
    rows = take_rows(sample_rows, sample_rows.episode < len(endings))
    rows.ending[rows.ending > 0] = endings
    return rows


def test_an_episode_that_was_cut_off_is_neither_a_win_nor_a_loss(sample_rows, write_trace):
    path = write_trace(with_endings(sample_rows, Ending.WIN, Ending.WIN, Ending.STOPPED))
    (result,) = rescore(find_traces([path]), [scheme := load_scheme("sparse")])
    summary = summarise(result, [scheme])
    assert summary["scenarios"] == {"first-triforce": {"episodes": 3, "finished": 2, "wins": 2}}
    groups = {group: each["episodes"] for group, each in summary["schemes"]["sparse"]["returns"].items()}
    assert groups == {"all": 3, "wins": 2, "losses": 0, "stopped": 1}
    assert agreement(result, result.schemes[0]) == (None, None)
    assert score_episodes(path)["won"].to_pylist() == [True, True, None]


def test_scenarios_are_pooled_by_what_they_are(sample_rows, sample_traces, write_trace):
    rows, usual = take_rows(sample_rows, sample_rows.episode == 0), sample_traces[0].info.scenario
    same = usual | {"version": 2, "name": "mine", "description": "A copy", "max_steps": 3000, "start": {}}
    changes = [
        {},
        {"scenario": dict(reversed(same.items())), "scenario_name": "mine", "guidance": "rewards"},
        {"scenario": usual | {"goal": {"item": "sword"}}},
        {"guidance": "none"},
    ]
    paths = [write_trace(rows, f"{index}.parquet", **info) for index, info in enumerate(changes)]
    labels = score_episodes(paths)["scenario"].to_pylist()
    assert labels == ["first-triforce", "first-triforce", "first-triforce (2)", "first-triforce (3)"]


def test_traces_without_metadata_keep_their_games_and_scenarios_apart(tmp_path):
    practice = Path(__file__).parents[1] / "data" / "trace-v1.parquet"
    for index, path in enumerate([SAMPLES / "swinging.parquet", SAMPLES / "dungeon2.parquet", practice]):
        pq.write_table(pq.read_table(path).replace_schema_metadata(), tmp_path / f"{index}.parquet")
    results = rescore(find_traces([tmp_path]), SCHEMES[:1])
    assert [(each.game, len(each.episodes), len(each.scenarios)) for each in results] == [
        ("unknown", 3, 2),
        ("unknown (2)", 2, 1),
    ]


def test_with_no_route_progress_is_what_link_found(sample_rows, write_trace):
    rows = with_endings(sample_rows, *[Ending.DEATH] * 4)
    rows = rows._replace(leg=0 * rows.leg, found=rows.step.astype(np.int16))
    path = write_trace(rows, guidance="none")
    (result,) = rescore(find_traces([path]), [load_scheme("sparse", {"penalty-frame": -1})])
    assert agreement(result, result.schemes[0]).progress < -0.5
    table = score_episodes(path)
    assert table["found"].to_pylist() == table["steps"].to_pylist()


@pytest.mark.parametrize("name", BUILT_IN)
def test_rescoring_reads_all_that_a_built_in_term_needs(name, sample_traces):
    scheme, trace = Scheme("one", {"terms": {name: 1}}), min(sample_traces, key=lambda trace: trace.row_count)
    (result,) = rescore([trace], [scheme])
    assert result.schemes[0].total == pytest.approx(scheme.score(Tracker().advance(trace.episode(0))).total.sum())


def test_agreement_is_counted_within_each_scenario(sample_traces):
    returns, won = np.array([1, 2, 3, 10, 20, 30]), np.array([0, 1, 2, 2, 1, 0])
    first = np.arange(6) < 3
    assert rank_agreement(returns, won, [first]) == 1
    assert rank_agreement(returns, won, [first, ~first]) == 0
    assert rank_agreement(0 * returns, won, [first]) is None
    (result,) = rescore(sample_traces, [load_scheme("sparse"), load_scheme("sparse", {"reward-win": -1})])
    assert [agreement(result, totals).winning for totals in result.schemes] == pytest.approx([1, -1])


def test_the_tables_of_steps_and_of_episodes_agree():
    traces = sorted(SAMPLES.glob("*.parquet"))[:2]
    by_step, by_episode = score_steps(traces, ["flat", "pbrs"]), score_episodes(traces, ["flat", "pbrs"])
    keys = ["trace", "scheme", "episode"]
    sums = by_step.group_by(keys).aggregate([("reward", "sum"), ("shaping-potential", "sum"), ("step", "count")])
    joined = by_episode.join(sums, keys)
    assert len(joined) == len(by_episode) == len(sums) > 4
    assert np.allclose(joined["reward_sum"], pc.add(joined["plain"], joined["shaping"]))
    assert np.allclose(joined["shaping-potential_sum"], joined["shaping"])
    assert joined["step_count"].to_pylist() == joined["steps"].to_pylist()


def test_memory_does_not_grow_with_a_sweep(sample_rows, write_trace):
    traces = find_traces([write_trace(sample_rows)])

    def peak(count):
        schemes = [load_scheme("flat", {"reward-hit": amount}) for amount in range(count)]
        tracemalloc.start()
        try:
            rescore(traces, schemes, workers=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # loads the compiled code
    assert peak(50) < 1.5 * peak(2)
