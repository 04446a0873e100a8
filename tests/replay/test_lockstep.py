"""Recording with one seed gives one trace, whichever engine plays."""

import numpy as np
import pytest

from data.batches import concatenate_rows
from replay.console.headless import HeadlessEngine
from replay.env.policies import guide, random_policy
from replay.env.recording import play
from replay.zelda.games import load_game, practice_game
from replay.zelda.tasks.scenario import load_scenario


@pytest.fixture(params=["practice", "zelda"])
def game(request):
    return practice_game() if request.param == "practice" else load_game(request.getfixturevalue("zelda_rom"))


@pytest.mark.parametrize(
    ("scenario", "policy"), [("first-triforce", guide(0.1)), ("dungeon1-rooms", random_policy)], ids=["guide", "random"]
)
def test_both_engines_record_the_same_rows(game, scenario, policy):
    def record(engine):
        pieces = play(game, load_scenario(scenario, game), policy, seed=5, steps=500, engine=engine, workers=1)
        return concatenate_rows(list(pieces))._asdict()

    expected = record("retro")
    np.testing.assert_equal(record("headless"), expected)
    HeadlessEngine(game.rom, 1).translate()
    np.testing.assert_equal(record("headless"), expected)
