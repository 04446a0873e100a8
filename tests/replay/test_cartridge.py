import shutil
import subprocess
from contextlib import closing
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pytest
from py65.devices.mpu6502 import MPU
from py65.memory import ObservableMemory

from data.batches import concatenate_rows, take_rows
from data.rows import Ending
from replay.console.engine import Button
from replay.console.engines import open_engine
from replay.env.policies import guide, random_policy
from replay.env.recording import play
from replay.transitions import Tracker
from replay.zelda.actions import DIRECTION_BITS
from replay.zelda.games import practice_game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.state import HEART, health, place
from replay.zelda.tasks.scenario import Start, load_scenario
from replay.zelda.world.rooms import link_point
from rewards import load_scheme

GAME = practice_game()
SCENARIOS = ("sword", "overworld", "dungeon1", "dungeon1-rooms", "first-triforce")
FRAME_CYCLES = 29_780


def record(scenario, policy, episodes, seed=0, **changes):
    scenario = msgspec.structs.replace(load_scenario(scenario, GAME), **changes)
    return concatenate_rows(list(play(GAME, scenario, policy, seed=seed, episodes=episodes, workers=1)))


@cache
def clumsy_play():
    return record("first-triforce", guide(mistakes=0.3), episodes=100)


def win_rate(rows):
    return np.mean(rows.ending[rows.ending != Ending.NONE] == Ending.WIN)


@pytest.mark.skipif(not shutil.which("cc65"), reason="needs cc65 to build the cartridge")
def test_the_source_builds_the_shipped_file(tmp_path):
    source, rom = Path(__file__).parents[2] / "cartridge", tmp_path / "practice.nes"
    subprocess.run(["make", "-C", source, f"BUILD={tmp_path}", f"ROM={rom}"], check=True)
    assert rom.read_bytes() == GAME.rom


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_guide_wins_and_a_random_player_loses(scenario):
    assert win_rate(record(scenario, guide(), episodes=30)) >= 0.9
    assert win_rate(record(scenario, random_policy, episodes=30)) <= 0.2


def test_terms_of_every_category_but_the_wallmasters_fire():
    rows, scheme = clumsy_play(), load_scheme("scaled")
    scores = scheme.score(Tracker(1).advance(rows, np.zeros(len(rows.step), np.int32)))
    fired = {name for name, values in scores.raw.items() if values.any()}
    assert {scheme.catalogue[name].category for name in fired} == set(scheme.categories) - {"wallmaster"}
    items = ("health", "sword", "rupees", "bombs", "keys", "compass", "heart-container", "triforce")
    assert fired >= {f"reward-gained-{item}" for item in items}
    assert fired >= {"reward-hit", "reward-beam-hit", "reward-bomb-hit", "reward-block-projectile", "reward-used-key"}


def test_the_seed_decides_the_fights():
    def first_enemies(seed):
        rows = record("overworld", guide(), episodes=1, seed=seed)
        arrival = rows.ram[np.argmax(rows.ram[:, at.TYPE + 1] != 0)]
        return (*arrival[at.X + 1 : at.X + 4], *arrival[at.Y + 1 : at.Y + 4])

    assert len({first_enemies(seed) for seed in range(8)}) == 8
    assert first_enemies(3) == first_enemies(3)


def test_the_walk_mask_tells_which_moves_succeed():
    rows = clumsy_play()
    outcomes = set()
    for row in np.flatnonzero((rows.action >= 0) & (rows.action < 4)):
        before, after = rows.ram[row - 1], rows.ram[row]
        if before[at.GRID_OFFSET] == 0 and health(after) >= health(before) and after[at.MODE] != Mode.DYING:
            expected = rows.walk[row - 1, link_point(before)] & DIRECTION_BITS[rows.action[row]] != 0
            outcomes.add((expected, link_point(before) != link_point(after) or place(before) != place(after)))
    assert outcomes == {(True, True), (False, False)}


@pytest.mark.parametrize("ring", [0, 1, 2])
def test_blows_come_in_three_sizes_and_each_ring_halves_them(ring):
    start = Start(random_leg=True, hearts=16, items={"ring": ring})
    rows = record("dungeon1-rooms", random_policy, episodes=30, start=start)
    losses = -np.diff([health(ram) for ram in rows.ram])[(rows.step[1:] > 0) & (rows.ending[1:] != Ending.DEATH)]
    eighths = HEART // 8
    assert set(losses[losses > 0] // eighths) == {4 >> ring, 8 >> ring, 12 >> ring}


def test_start_begins_a_new_game_after_a_death():
    with closing(open_engine("headless", GAME.rom, 1)) as engine:
        memory = engine.memory[0]
        press_start = np.array([0] * 40 + [Button.START] + [0] * 5, np.uint8)
        engine.press(0, press_start)
        memory[[at.LEVEL, at.MODE, at.MODE_RUNNING, at.RUPEES]] = 1, Mode.LOADING, 0, 9
        assert engine.idle_until(0, at.MODE, Mode.CURTAIN, 10)
        memory[at.DUNGEON_ENTRANCE] = 0x53  # the boss
        assert engine.idle_until(0, at.MODE, Mode.DYING, 5000)
        engine.press(0, press_start)
        assert (memory[at.MODE], place(memory), health(memory), memory[at.RUPEES]) == (Mode.PLAY, 0x77, 767, 0)


def test_every_frame_of_a_win_ends_in_time_on_official_opcodes():
    rows = clumsy_play()
    rows = take_rows(rows, rows.episode == rows.episode[rows.ending == Ending.WIN][0])
    memory = ObservableMemory([0] * 0x8000 + list(GAME.rom[16:]))
    pad = []
    memory.subscribe_to_read([0x2002], lambda _: 0x80)
    memory.subscribe_to_read([0x4016], lambda _: pad.pop())
    memory.subscribe_to_write([0x8000, 0xE000], lambda address, _: memory[address])  # the mapper, not the ROM
    cpu = MPU(memory, pc=None)

    def run_until_idle():
        last = None
        while cpu.pc != last:
            last = cpu.pc
            assert cpu.disassemble[memory[last]][0] != "???"
            cpu.step()

    def frame(buttons):
        pad[:] = np.unpackbits(np.uint8(buttons)).tolist()
        cpu.processorCycles = 514  # copying the sprites
        cpu.nmi()
        run_until_idle()
        return cpu.processorCycles

    run_until_idle()
    for buttons in (Button.START, 0, 0, 0, 0, 0):
        frame(buttons)
    for address in range(at.RANDOM, at.RANDOM + at.RANDOM_SIZE):
        memory[address] = int(rows.ram[0, address])
    assert max(map(frame, rows.buttons.values)) < 0.8 * FRAME_CYCLES
    assert memory[at.TRIFORCE] == 1
