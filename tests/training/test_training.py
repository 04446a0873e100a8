"""Whole runs, on the practice cartridge."""

import threading
import time
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from data.errors import InputError
from data.reader import find_traces
from data.rows import Ending
from replay.env.recording import play
from rewards import TermFile
from training.agent import Trained
from training.layers import design_of
from training.ppo.devices import fastest
from training.ppo.learner import worker_threads
from training.ppo.trainer import train
from training.runs.folder import CHECKPOINT, POLICY, Run
from training.runs.metrics import latest_rate


def finish(job):
    *_, metrics = train(job)
    return metrics


def test_ppo_learns_to_fetch_the_sword_and_keeps_samples_of_it(job):
    learning = job(40_000, consoles="16", hidden="[64]", learning_rate="0.003")
    metrics = finish(learning)
    assert latest_rate(metrics, "wins") >= 0.95
    assert metrics["furthest_leg"].max() >= 2

    run, scenario, evaluation = learning.run, learning.load()[1], learning.run.evaluation()
    assert evaluation.episodes == 200 and evaluation.wins >= 190
    endings = {name: column.sum() for name, column in metrics.items() if name.startswith("ending/")}
    assert (
        endings["ending/win/overworld room 0x77"]
        == metrics["wins"].sum()
        < sum(endings.values())
        == metrics["episodes"].sum()
    )
    assert metrics["term/reward-gained-sword"].sum() == metrics["return/equipment"].sum() >= metrics["wins"].sum()

    kept = sorted(run.folder.glob("checkpoints/step-*"))
    assert [int(file.stem[5:]) // 4000 for file in kept] == list(range(1, 11))
    samples = find_traces([run.folder])
    assert [trace.path.stem for trace in samples] == [file.stem for file in kept]
    episodes = [trace.episode(number) for trace in samples for number in trace.episodes.number]
    assert len(episodes) == 40 and not any(episode.ending[-1] == Ending.STOPPED for episode in episodes)

    def wins(file):
        pieces = play(learning.game, scenario, Trained.find(file).agent(), seed=7, episodes=20, workers=1)
        return sum(piece.ending[-1] == Ending.WIN for piece in pieces)

    assert kept[0].read_bytes() != kept[-1].read_bytes() == (run.folder / POLICY).read_bytes()
    assert wins(run.folder / "checkpoints" / "best.safetensors") >= 19

    logged = EventAccumulator(str(run.folder / "tensorboard")).Reload().Scalars("wins")
    assert (logged[-1].step, logged[-1].value) == (metrics["steps"][-1], pytest.approx(latest_rate(metrics, "wins")))


@pytest.mark.parametrize("minibatch", ["256", "1024"])  # learnt beside early play, or in slices
def test_a_seed_reproduces_a_run_on_any_number_of_workers(job, minibatch):
    jobs = [job(8192, scenario="dungeon1", consoles="16", rollout="64", minibatch=minibatch) for _ in range(3)]
    reseeded = Run(jobs[2].run.folder, replace(jobs[2].run.settings, seed=1))
    one, three = map(finish, [jobs[0], jobs[1]._replace(workers=3)])
    with closing(train(jobs[2]._replace(run=reseeded))) as updates:
        assert any(metrics["steps"][-1] == 8192 for metrics in updates)
    weights = [(each.run.folder / POLICY).read_bytes() for each in jobs]
    assert weights[0] == weights[1] != weights[2]
    assert jobs[0].run.evaluation() == jobs[1].run.evaluation()
    for name in [name for name in one if not name.startswith("seconds")]:
        np.testing.assert_array_equal(one[name], three[name], name)


def test_resuming_continues_the_optimiser_normaliser_schedule_and_metrics(job):
    stopped = job(2560)
    with closing(train(stopped)) as updates:
        *_, early = islice(updates, 4)
    assert not stopped.run.finished
    metrics = finish(stopped)

    assert stopped.run.finished
    assert metrics["steps"].tolist() == list(range(256, 2561, 256))
    assert (np.diff(metrics["seconds"]) >= 0).all()
    for name in early:
        np.testing.assert_array_equal(metrics[name][:4], early[name])
    ppo, saved = stopped.run.settings.ppo, stopped.run.arrays(CHECKPOINT)
    np.testing.assert_allclose(metrics["learning_rate"], ppo.learning_rate * (1 - ppo.anneal * np.arange(10) / 10))
    assert saved["learner.adam.state_steps.0"] == 10 * ppo.epochs * 2
    assert saved["return_moments"][0] == 2560


def test_a_loss_that_is_not_finite_stops_with_its_cause_and_keeps_the_last_checkpoint(job):
    source = "from rewards import term\n@term(amount=1e9)\ndef huge(steps):\n    return (steps.step == 70) * 1e14\n"
    doomed = job(2560, scheme="sparse", term_files=[TermFile("huge.py", source)])
    with pytest.raises(InputError, match=r"loss is not finite .*value loss inf.*largest return 1e\+23"):
        finish(doomed)
    assert doomed.run.metrics()["steps"].tolist() == [256, 512]
    assert all(np.isfinite(array).all() for array in doomed.run.arrays(CHECKPOINT).values())


def test_a_run_never_runs_custom_terms_that_were_not_named_again(job):
    source = "from rewards import term\n@term(amount=1)\ndef mine(steps):\n    return steps.moved\n"
    custom = job(256, term_files=[TermFile("mine.py", source)])
    with pytest.raises(InputError, match="--terms"):
        finish(custom._replace(term_files=()))
    assert "return/custom" in finish(custom)


def test_a_run_goes_on_only_with_the_very_terms_that_it_had(job):
    source = "from rewards import term\n@term(amount=1)\ndef mine(steps):\n    return steps.moved\n"
    custom = job(256, term_files=[TermFile("mine.py", source)])
    with pytest.raises(InputError, match=r"mine\.py has changed"):
        custom._replace(term_files=(TermFile("mine.py", source.replace("moved", "hurt")),)).load()
    more = TermFile("more.py", source.replace("mine", "more"))
    resaved = TermFile("renamed.py", source.replace("\n", "\r\n"))
    assert custom._replace(term_files=(resaved, more)).load()[0].term_names == custom.load()[0].term_names


def test_an_amount_follows_its_schedule_through_the_run(job, brief):
    metrics = finish(job(2560, "sparse", brief, **{"penalty-frame": "{amount=-1,schedule=[[0,1],[0.5,0]]}"}))
    paid = -metrics["term/penalty-frame"] / metrics["episode_steps"]
    assert paid[0] > 3 and (np.diff(paid[:6]) < 0).all() and not paid[5:].any()


def test_stable_retro_trains_the_same_agent(job, brief):
    jobs = [
        job(32, "hybrid", brief, consoles="2", rollout="16")._replace(engine=each) for each in ("headless", "retro")
    ]
    for each in jobs:
        finish(each)
    assert len({(each.run.folder / POLICY).read_bytes() for each in jobs}) == 1
    assert jobs[0].run.evaluation() == jobs[1].run.evaluation()


@pytest.mark.parametrize("changes", [{}, {"attention": "8", "advice": "0.1", "rnd": "1", "optimiser": "muon"}])
def test_devices_are_timed_on_any_network_and_the_quicker_is_taken(job, changes):
    settings, cpus = job(256, minibatch="1024", consoles="32", **changes).run.settings, [torch.device("cpu", 0)]
    cpus.append(torch.device("cpu", 1))
    for slow in (0, 1):
        waits = iter([0.15 * (slow == index) for index in (0, 1) for _ in range(4)])

        def spread(work, items, waits=waits):
            time.sleep(next(waits) if isinstance(items, tuple) else 0)  # a minibatch's slices
            return map(work, items)

        with worker_threads(1):
            assert fastest(cpus, settings, design_of(settings, 2), spread) == cpus[1 - slow]


def test_many_cores_get_no_more_threads_than_the_consoles_keep_busy(job):
    for consoles, playing in (16, 4), (192, 6):
        with closing(train(job(100_000, consoles=str(consoles), rollout="8")._replace(workers=16))) as updates:
            assert len(list(islice(updates, 5))) == 5
            assert 1 < sum(thread.name.startswith("relay") for thread in threading.enumerate()) <= playing


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_run_moves_between_cuda_and_the_cpu(job):
    moving = job(40_000, consoles="16", hidden="[64]", learning_rate="0.003")
    for device in ("cuda", "cpu"):
        with closing(train(moving._replace(device=device))) as updates:
            assert len(list(islice(updates, 5))) == 5
    assert latest_rate(finish(moving._replace(device="cuda")), "wins") >= 0.95
