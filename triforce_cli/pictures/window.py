"""The window in which a person plays, with the keyboard or a pad."""

import os
import time
import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from data.batches import blank_rows
from data.errors import InputError
from data.extras import import_extra
from data.format import ENDING_NAMES
from data.rows import Rows
from replay.console.engine import Button
from replay.movies.live import play_live
from replay.pad import FRAMES_PER_SECOND
from replay.transitions import Tracker
from replay.transitions.scene import objective_name
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from rewards.scoring.receipts import Receipts
from triforce_cli.pictures.overlay import SIZE, Overlay, Pixels
from triforce_cli.terminal import notice

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # or it greets on standard output
pygame: Any = import_extra("pygame", extra="play", purpose="--policy human")
controller: Any = import_extra("pygame._sdl2.controller", extra="play", purpose="--policy human")

HELP = "Arrows or WASD walk, X or Space is A, Z is B, Enter is Start, Tab is Select. Esc ends the recording."
_FRAME_SECONDS = 1 / FRAMES_PER_SECOND
_STICK_REACH = 16_000  # of 32,767
_RESULT_SECONDS = 0.5  # presses made in the heat of the last episode do not start the next
_KEYS = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), Button.UP),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), Button.DOWN),
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), Button.LEFT),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), Button.RIGHT),
    **dict.fromkeys((pygame.K_x, pygame.K_SPACE), Button.A),
    pygame.K_z: Button.B,
    pygame.K_RETURN: Button.START,
    pygame.K_TAB: Button.SELECT,
}
_PAD = {
    **{getattr(pygame, f"CONTROLLER_BUTTON_DPAD_{way}"): Button[way] for way in ("UP", "DOWN", "LEFT", "RIGHT")},
    pygame.CONTROLLER_BUTTON_A: Button.A,
    pygame.CONTROLLER_BUTTON_B: Button.B,
    pygame.CONTROLLER_BUTTON_X: Button.B,
    pygame.CONTROLLER_BUTTON_START: Button.START,
    pygame.CONTROLLER_BUTTON_BACK: Button.SELECT,
}
_STICK = {
    pygame.CONTROLLER_AXIS_LEFTX: (Button.LEFT, Button.RIGHT),
    pygame.CONTROLLER_AXIS_LEFTY: (Button.UP, Button.DOWN),
}


def play_in_window(
    game: Game,
    scenario: Scenario,
    schemes: Sequence[Scheme],
    *,
    seed: int,
    episodes: int | None,
    steps: int | None,
    guidance: str,
) -> Generator[Rows]:
    with closing(Window(scenario.name, schemes)) as window:
        notice(HELP)
        yield from play_live(game, scenario, window, seed=seed, episodes=episodes, steps=steps, guidance=guidance)


class Window:
    """A `Person`, as `play_live` sees one."""

    def __init__(self, title: str, schemes: Sequence[Scheme]) -> None:
        self.has_left = False
        self.overlay = Overlay(title, [scheme.name for scheme in schemes])
        self._schemes, self._tracker = schemes, Tracker()
        self._held: dict[tuple[str, int], int] = {}  # by the key, pad button or axis that holds it
        self._tapped = 0  # pressed since the last frame, even if let go again
        self._pads: list[Any] = []
        self._result, self._due = "", 0.0
        self._surface: Any = None
        # Scoring compiles on first use, which must not happen in the middle of play.
        Tracker().advance(blank_rows(1))
        try:
            pygame.display.init()
        except pygame.error as error:
            raise InputError(f"Cannot open a window: {error}. Check DISPLAY and SDL_VIDEODRIVER.") from None
        # With no display, SDL settles for one that nobody can see.
        if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
            pygame.quit()
            raise InputError("--policy human needs a display. Run it on a desktop, or `triforce import` a movie.")
        controller.init()

    def get_ready(self, screen: Pixels) -> None:
        if self._surface is None:  # not sooner, since a window left waiting for the compiler looks hung
            pygame.display.set_caption("Triforce")
            with warnings.catch_warnings(action="ignore"):  # "no fast renderer": a slow one is fast enough
                self._surface = pygame.display.set_mode(SIZE, pygame.SCALED | pygame.RESIZABLE)
        self.overlay.announce(f"{self._result}Press a button to play.")
        soonest = time.monotonic() + (_RESULT_SECONDS if self._result else 0)
        while not (self.has_left or (self._tapped and time.monotonic() > soonest)):
            self._tapped = 0
            self.watch(screen)

    def buttons(self) -> int:
        held = self._tapped
        for button in self._held.values():
            held |= button
        for one, other in _STICK.values():  # no real pad can press both
            held &= ~(one | other) if held & one and held & other else ~0
        return 0 if self.has_left else held

    def watch(self, screen: Pixels) -> None:
        if self.has_left:
            return
        picture = pygame.image.frombuffer(self.overlay.draw(screen), SIZE, "P")
        picture.set_palette(self.overlay.palette.tolist())
        self._surface.blit(picture)
        pygame.display.flip()
        self._due = max(self._due + _FRAME_SECONDS, time.monotonic() - _FRAME_SECONDS)  # never race to catch up
        time.sleep(max(self._due - time.monotonic(), 0))
        self._tapped = 0
        for event in pygame.event.get():
            self._handle(event)

    def hear(self, rows: Rows) -> None:
        if rows.step[0] == 0:
            self.overlay.begin(int(rows.episode[0]))
        step = self._tracker.advance(rows)
        self.overlay.pay([Receipts(scheme.score(step))[0] for scheme in self._schemes])
        self.overlay.announce(f"Objective: {objective_name(rows.objective[-1])}")
        self._result = f"Ending: {ENDING_NAMES[rows.ending[-1]]}. "

    def close(self) -> None:
        pygame.quit()

    def _handle(self, event: Any) -> None:
        if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
            self.has_left = True
        elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
            self._hold(("key", event.key), _KEYS.get(event.key, 0) * (event.type == pygame.KEYDOWN))
        elif event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
            self._hold(("pad", event.button), _PAD.get(event.button, 0) * (event.type == pygame.CONTROLLERBUTTONDOWN))
        elif event.type == pygame.CONTROLLERAXISMOTION and event.axis in _STICK:
            self._hold(("axis", event.axis), _STICK[event.axis][event.value > 0] * (abs(event.value) > _STICK_REACH))
        elif event.type == pygame.CONTROLLERDEVICEADDED:  # SDL also sends this for pads that were there already
            self._pads.append(controller.Controller(event.device_index))

    def _hold(self, source: tuple[str, int], button: int) -> None:
        self._held[source] = button
        self._tapped |= button
