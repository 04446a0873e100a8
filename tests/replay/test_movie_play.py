import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from data.batches import concatenate_rows, split_episodes
from data.errors import InputError
from data.reader import open_trace
from data.rows import NO_DISTANCE, Ending
from data.writer import TraceWriter
from replay.console.engine import Button
from replay.env.environment import trace_info
from replay.env.policies import guide
from replay.env.recording import play
from replay.env.surveying import open_scenario
from replay.movies.importing import movie_rows, read_movie
from replay.movies.live import play_live
from replay.movies.movie import Command, Movie
from replay.movies.reenactment import Reenactment
from replay.transitions import Tracker
from replay.zelda.actions import Objective, action_name
from replay.zelda.ram import addresses as at
from replay.zelda.tasks.scenario import Kit, Scenario, load_scenario
from rewards import load_scheme
from training.agent import Trained

# How stable-retro's own `playback_movie` script plays a movie, with nothing of Triforce imported.
PLAYBACK = """
import sys
import stable_retro
from stable_retro.scripts.playback_movie import load_movie

stable_retro.RetroEnv.render = lambda self: None
stable_retro.data.add_custom_integration(sys.argv[2])
env, movie, _ = load_movie(sys.argv[1])
while movie.step():
    env.step([movie.get_key(button, 0) for button in range(env.num_buttons)])
sys.stdout.buffer.write(env.get_ram()[:2048].tobytes())
"""
A, UP, DOWN, LEFT, RIGHT, START = Button.A, Button.UP, Button.DOWN, Button.LEFT, Button.RIGHT, Button.START
BOOT = [0] * 21 + [START] + [0] * 5


def save(path, game, scenario, rows):
    with TraceWriter(path, trace_info(game, scenario, "test", seed=1)) as writer:
        writer.write(rows)
    return open_trace(path)


def record(game, scenario, policy, episodes=1):
    return [*split_episodes(concatenate_rows([*play(game, scenario, policy, seed=1, episodes=episodes, workers=1)]))]


def export(path, trace, rows, game):
    rom = path.with_suffix(".nes")
    rom.write_bytes(game.rom)
    with closing(Reenactment(trace, rows, rom)) as reenactment:
        reenactment.save_bk2(path)
    return path


def imported(game, buttons, state=None, commands=None):
    frames = np.zeros((len(buttons), 3), np.uint8)
    frames[:, 1] = buttons
    for frame, command in (commands or {}).items():
        frames[frame, 0] = command
    return concatenate_rows([*movie_rows(Movie(Path("test"), frames, state, "", lambda game: True), game)])


def story(rows):
    """The rooms, pickups and damage, in order."""
    steps = Tracker().advance(rows)
    eventful = ~steps.same_room | steps.hurt | steps.change.any(axis=1)
    return [(step["place"], step["change"].tolist(), step["damage"]) for step in steps.records[eventful]]


def steps_of(rows):
    frames = np.diff(rows.buttons.offsets)
    return [(action_name(action), count) for action, count in zip(rows.action.tolist(), frames, strict=True)][1:]


@pytest.fixture(scope="module")
def win(game, tmp_path_factory):
    """A win in which Link is hurt, and its .bk2."""
    folder, scenario = tmp_path_factory.mktemp("win"), load_scenario("first-triforce", game)
    policy = Trained.find("pretrained").agent() if game.name == "zelda" else guide(mistakes=0.1)
    episodes = record(game, scenario, policy, episodes=8)
    rows = next(each for each in episodes if each.ending[-1] == Ending.WIN and Tracker().advance(each).hurt.any())
    return rows, export(folder / "win.bk2", save(folder / "win.parquet", game, scenario, rows), rows, game)


@pytest.fixture(scope="module")
def armed(practice, tmp_path_factory):
    """A state with Link in the open, with his sword."""
    folder, scenario = tmp_path_factory.mktemp("armed"), load_scenario("overworld", practice)
    (rows,) = record(practice, scenario, guide())
    trace = save(folder / "armed.parquet", practice, scenario, rows)
    return read_movie(export(folder / "armed.bk2", trace, rows, practice)).state


@pytest.mark.slow
def test_plain_stable_retro_plays_an_exported_win_to_the_triforce(win, game, tmp_path):
    rows, path = win
    integration = tmp_path / read_movie(path).rom_name
    integration.mkdir()
    (integration / "rom.nes").write_bytes(game.rom)
    for name, text in {"data": '{"info": {}}', "scenario": "{}", "metadata": "{}"}.items():
        (integration / f"{name}.json").write_text(text)
    done = subprocess.run([sys.executable, "-c", PLAYBACK, path, tmp_path], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    ram = np.frombuffer(done.stdout[-2048:], np.uint8)
    assert ram[at.TRIFORCE] == 1
    assert ram[at.UNPUBLISHED_END :].tolist() == rows.ram[-1, at.UNPUBLISHED_END :].tolist()


def test_importing_an_exported_win_gives_the_same_rooms_pickups_and_damage(win, game):
    rows, path = win
    back = concatenate_rows([*movie_rows(read_movie(path), game)])
    assert len(story(rows)) > 12
    assert story(back) == story(rows)
    assert back.ending[back.ending != 0].tolist() == [Ending.WIN]
    assert back.buttons.values.tolist() == concatenate_rows([rows]).buttons.values.tolist()
    assert len(back.step) == pytest.approx(len(rows.step), rel=0.05)
    assert not back.ram[:, at.UNPUBLISHED_START : at.UNPUBLISHED_END].any()

    assert (back.objective == Objective.NONE).all() and (back.distance == NO_DISTANCE).all() and not back.leg.any()
    before, after = (load_scheme("flat").score(Tracker().advance(each)).raw for each in (rows, back))
    for term in ("penalty-lost-health", "reward-hit", "reward-gained-keys", "reward-gained-triforce"):
        assert after[term].sum() == before[term].sum() != 0
    for term in ("penalty-wrong-location", "reward-new-location", "reward-move-closer", "penalty-off-wavefront"):
        assert not after[term].any()


@pytest.mark.parametrize(
    ("buttons", "actions"),
    [
        ([0] * 21, ["wait"] * 3),
        ([LEFT] * 14, ["move W"] * 3),
        ([0] * 3 + [LEFT] * 5, ["move W"]),  # a short pause joins the move
        ([LEFT] * 2 + [RIGHT] * 2, ["move W", "move E"]),
        ([LEFT] * 2 + [LEFT | A], ["move W", "sword W"]),
        ([DOWN | A], ["sword S"]),
        ([A] * 24, ["sword N", "wait", "wait"]),  # holding A swings once
        ([Button.B] * 6, ["wait"]),  # nothing is on B
        ([UP | LEFT] * 10, ["move N"] * 2),
    ],
)
def test_frames_are_cut_into_steps_by_the_rule(practice, armed, buttons, actions):
    assert [action for action, _ in steps_of(imported(practice, [0, *buttons], armed))] == actions


def test_every_frame_of_random_mashing_lands_in_one_step(practice, armed):
    random = np.random.default_rng(0)
    buttons = random.integers(256, size=150).repeat(random.integers(1, 9, size=150)).tolist()
    rows = imported(practice, [0, *buttons], armed)
    assert rows.buttons.values[: len(buttons)].tolist() == buttons
    assert not rows.buttons.values[len(buttons) :].any()
    assert min(frames for _, frames in steps_of(rows)) > 0


@pytest.mark.parametrize("command", Command)
@pytest.mark.parametrize("waits", [3, 256])  # rows are handed over every 256 steps
def test_a_reset_ends_the_episode_and_play_after_it_is_another(practice, armed, command, waits):
    idling = [0] * (1 + 7 * waits + 3)
    rows = imported(practice, [*idling, *BOOT, *[LEFT] * 30], armed, commands={len(idling): command})
    one, two = split_episodes(rows)
    assert len(one.step) - 1 == waits
    assert one.ending[-1] == two.ending[-1] == Ending.STOPPED
    assert two.step[0] == 0 and two.ram[-1, at.X] < two.ram[0, at.X]


def test_a_death_ends_an_imported_episode(practice, tmp_path):
    scenario = load_scenario("dungeon1-rooms", practice)
    episodes = record(practice, scenario, guide(mistakes=0.9), episodes=16)
    rows = min((each for each in episodes if each.ending[-1] == Ending.DEATH), key=lambda each: len(each.step))
    path = export(tmp_path / "loss.bk2", save(tmp_path / "loss.parquet", practice, scenario, rows), rows, practice)
    back = concatenate_rows([*movie_rows(read_movie(path), practice)])
    assert back.ending[-1] == Ending.DEATH
    assert story(back) == story(rows)


class Imitator:
    """A person who presses what a policy pressed."""

    has_left = False

    def __init__(self, episodes):
        self._buttons = iter(concatenate_rows(episodes).buttons.values.tolist())
        self._held = next(self._buttons)

    def buttons(self):
        return self._held

    def watch(self, screen):
        self._held = next(self._buttons, 0)

    def get_ready(self, screen):
        assert screen.any()

    def hear(self, rows):
        pass


def test_a_person_who_presses_the_guides_buttons_makes_the_guides_trace(practice):
    scenario = load_scenario("sword", practice)
    episodes = record(practice, scenario, guide(), episodes=2)
    expected = concatenate_rows(episodes)
    rows = concatenate_rows([*play_live(practice, scenario, Imitator(episodes), seed=1, episodes=2)])
    for column in ("episode", "step", "action", "ending", "leg", "objective", "distance", "on_route"):
        assert getattr(rows, column).tolist() == getattr(expected, column).tolist()
    short = concatenate_rows([*play_live(practice, scenario, Imitator(episodes), seed=1, steps=3)])
    assert short.ending.tolist() == [0, 0, 0, Ending.STOPPED]


def test_a_scenario_that_writes_ram_plays_again_but_makes_no_bk2(practice, tmp_path):
    plain = load_scenario("overworld", practice)
    scenario = Scenario(route=plain.route, goal=plain.goal, start=plain.start, every_step=Kit(health=1.5))
    (rows,) = record(practice, scenario, guide())
    with closing(Reenactment(save(tmp_path / "a.parquet", practice, scenario, rows), rows)) as reenactment:
        with pytest.raises(InputError, match="holds only buttons"):
            reenactment.save_bk2(tmp_path / "a.bk2")
        assert len([*reenactment.frames()]) == len(rows.buttons.values)


def test_an_episode_that_does_not_play_as_recorded_is_not_exported(practice, tmp_path):
    scenario = load_scenario("sword", practice)
    (rows,) = record(practice, scenario, guide())
    rows.buttons.values[rows.buttons.offsets[5] : rows.buttons.offsets[6]] = 0
    with pytest.raises(InputError, match="plays differently now, at step 5"):
        export(tmp_path / "a.bk2", save(tmp_path / "a.parquet", practice, scenario, rows), rows, practice)
    assert not (tmp_path / "a.bk2").exists()


def test_a_person_can_work_the_item_menu_in_a_late_dungeon(zelda):
    menu = [0, Button.START, *[0] * 70, Button.RIGHT, 0, Button.START, *[0] * 70]
    script = iter([*[Button.UP] * 40, *menu, Button.B, *[0] * 500])
    player = SimpleNamespace(has_left=False, held=next(script), get_ready=len, hear=len, buttons=lambda: player.held)
    player.watch = lambda screen: setattr(player, "held", next(script))
    rows = concatenate_rows(list(play_live(zelda, open_scenario("dungeon6", zelda), player, seed=0, steps=25)))
    assert rows.ram[0, at.SELECTED_ITEM] != rows.ram[-1, at.SELECTED_ITEM] and not rows.ram[:, at.ITEM_MENU].any()
    assert (np.diff(rows.buttons.offsets) > 100).sum() == 1 and ((rows.action >= 8) & (rows.action < 16)).sum() == 1


def test_a_film_shows_what_stable_retro_shows_through_scrolls_too(game, request, tmp_path):
    scenario, rom = (
        load_scenario("overworld", game),
        request.getfixturevalue("zelda_rom") if game.name == "zelda" else None,
    )
    with TraceWriter(tmp_path / "walk.parquet", trace_info(game, scenario, "guide", 1)) as writer:
        writer.write(rows := concatenate_rows(list(play(game, scenario, guide(), seed=1, episodes=1))))
    trace = open_trace(writer.path)
    with (  # all but the line on which the scroll changes
        closing(Reenactment(trace, rows, rom)) as ours,
        closing(Reenactment(trace, rows, rom, is_film=True)) as theirs,
    ):
        same = [
            (ours.screen() != theirs.screen()).any(axis=(1, 2)).sum() <= 1
            for _ in zip(ours.frames(110), theirs.frames(110), strict=True)
        ]
    assert len(set(rows.ram[:110, at.ROOM])) >= 3 and np.mean(same) >= 0.99
