import threading

import numpy as np
import pytest

from data.batches import concatenate_rows, slice_rows
from data.format import to_arrow
from data.rows import Ending
from replay.env import recording
from replay.env.environment import Environment
from replay.env.policies import guide
from replay.zelda.ram import addresses as at
from replay.zelda.tasks.scenario import load_scenario


def played(game, **options):
    scenario = load_scenario("dungeon1-rooms", game)
    return concatenate_rows(list(recording.play(game, scenario, guide(0.3), **{"seed": 5, **options})))


@pytest.mark.parametrize("workers", [2, 5])
def test_an_episode_depends_only_on_the_seed_and_its_number(game, workers):
    few, many = played(game, episodes=9, workers=1), played(game, episodes=50, workers=workers)
    assert to_arrow(few) == to_arrow(slice_rows(many, 0, len(few.step)))
    assert many.episode[many.ending > 0].tolist() == list(range(50))
    assert to_arrow(few) != to_arrow(played(game, episodes=9, seed=6))


def test_pausing_to_save_memory_changes_nothing(practice, monkeypatch):
    usual = played(practice, episodes=60)
    monkeypatch.setattr(recording, "_WAITING_BYTES_PER_WORKER", 10)
    monkeypatch.setattr(recording, "_LOOSE_PIECES", 1)
    monkeypatch.setattr(recording, "_STEPS_PER_DELIVERY", 8)
    assert to_arrow(played(practice, episodes=60)) == to_arrow(usual)


@pytest.mark.parametrize("steps", [1, 37, 1000])
def test_a_number_of_steps_is_met_exactly(practice, steps):
    rows = played(practice, steps=steps)
    assert (rows.step > 0).sum() == steps
    assert rows.ending[-1] != Ending.NONE
    assert np.array_equal(rows.ram, played(practice, episodes=rows.episode[-1] + 1).ram[: len(rows.ram)])


def test_the_seed_and_the_buttons_replay_an_episode_frame_for_frame(game):
    rows = played(game, episodes=1)
    (shard,) = Environment(game, load_scenario("dungeon1-rooms", game), seed=5).shards
    shard.restart()
    shard.engine.press(0, rows.buttons.values)
    published = slice(at.UNPUBLISHED_END, rows.ram.shape[1])
    assert np.array_equal(shard.engine.memory[0, published], rows.ram[-1, published])


def test_a_stop_while_the_workers_start_dismisses_those_that_have(practice, monkeypatch):
    start, started = threading.Thread.start, []

    def start_one(thread):
        if started:
            raise KeyboardInterrupt
        started.append(thread)
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_one)
    with pytest.raises(KeyboardInterrupt):
        played(practice, steps=10**9, workers=2)
    assert not started[0].is_alive()
