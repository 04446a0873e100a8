"""Steps through a trace's episodes by the keyboard."""

import os
import re
import sys
import termios
import tty

from rich.console import Group
from rich.live import Live
from rich.text import Text

from data.errors import InputError
from triforce_cli.inspector.episode import ScoredEpisode
from triforce_cli.inspector.view import LEGEND, step_view
from triforce_cli.terminal import results

HELP = "arrows step  d damage  p pickup  r room  x disagree  / find  ? more  q quit"
MORE_HELP = f"""\
left, right    a step back or on (also h, l and space)
up, down       ten steps (also k and j)
g, G           the first step, the last
d, p, r        the next damage, pickup or room change; capitals go back
x, X           where the schemes disagree most, then next most; and back
/              type a step's number or a term's name, then Enter
n, N           the next or last match for that term
[, ]           the episode before or after
q              quit

{LEGEND}
# wall  0-9 the last digit of the distance to the objective, in tiles"""

_KEY = re.compile(r"\x1b[\[O][0-9;]*[A-Za-z~]|.", re.DOTALL)
_ARROWS = {"A": "k", "B": "j", "C": "l", "D": "h", "H": "g", "F": "G"}
_MOVES = {"l": 1, " ": 1, "h": -1, "j": 10, "k": -10}
_JUMPS = {"d": "damage", "p": "pickup", "r": "room", "x": "disagreement"}


class Session:
    def __init__(self, episode: ScoredEpisode, step: int, sought: str | None = None) -> None:
        self.episode, self.step = episode, step
        self._sought = sought
        self._typed: str | None = None  # while the user types after a slash
        self._message, self._helping = "", False

    def run(self) -> None:
        # For the whole session, or keys pressed while it draws would be echoed and lost.
        keyboard = sys.stdin.fileno()
        usual = termios.tcgetattr(keyboard)
        tty.setcbreak(keyboard)
        try:
            with Live(self.screen(), console=results, screen=True, auto_refresh=False) as live:
                live.refresh()
                while (typed := os.read(keyboard, 1024)) and all(map(self.press, _KEY.findall(os.fsdecode(typed)))):
                    live.update(self.screen(), refresh=True)
        finally:
            termios.tcsetattr(keyboard, termios.TCSAFLUSH, usual)

    def screen(self) -> Group:
        if self._helping:
            return Group(Text(MORE_HELP))
        foot = Text(self._message, "yellow") if self._message else Text(HELP, "dim")
        if self._typed is not None:
            foot = Text(f"Step or term: {self._typed}")
        return Group(step_view(self.episode, self.step, results.width), foot)

    def press(self, key: str) -> bool:
        """False if the key ends the session."""
        self._message = ""
        try:
            if self._typed is not None:
                self._type(self._typed, key)
            elif key == "q":
                return False
            else:
                self._helping = key == "?" and not self._helping
                self._obey(_ARROWS.get(key[-1], "") if len(key) > 1 else key)
        except InputError as error:
            self._message = str(error)
        return True

    def _obey(self, key: str) -> None:
        if key in _MOVES:
            self.step = min(max(self.step + _MOVES[key], 0), self.episode.last_step)
        elif key in ("g", "G"):
            self.step = self.episode.last_step * key.isupper()
        elif what := (_JUMPS | {"n": self._sought}).get(key.lower()):
            self._jump(what, back=key.isupper())
        elif key in ("[", "]"):
            numbers = self.episode.trace.episodes.number.tolist()
            number = numbers[(numbers.index(self.episode.number) + (1 if key == "]" else -1)) % len(numbers)]
            self.episode, self.step = ScoredEpisode(self.episode.trace, number, self.episode.schemes), 0
        elif key == "/":
            self._typed = ""

    def _type(self, typed: str, key: str) -> None:
        if key not in ("\r", "\n", "\x1b"):
            self._typed = typed[:-1] if key in ("\x7f", "\b") else typed + key * key.isprintable()
            return
        self._typed, typed = None, typed.strip() * (key != "\x1b")
        if re.fullmatch("[0-9]{1,10}", typed):
            self.step = self.episode.check_step(int(typed))
        elif typed:
            self._jump(typed, back=False)

    def _jump(self, what: str, back: bool) -> None:
        found = self.episode.find(what)
        self._sought = what
        if not found:
            raise InputError(f"No step of this episode has {what}.")
        if self.step in found:
            index = found.index(self.step) + (-1 if back else 1)
        else:
            index = 0 if what == "disagreement" else sum(step < self.step for step in found) - back
        self.step = found[index % len(found)]
        self._message = f"{what}: {index % len(found) + 1} of {len(found)}"
