"""Draws a frame of the game beside a panel of rewards, as indices into a palette."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from data.errors import InputError
from rewards.scoring.receipts import Receipt

Pixels = NDArray[np.uint8]

_SCREEN_WIDTH, _SCREEN_HEIGHT = 480, 448  # twice the console's
_CELL_WIDTH, _CELL_HEIGHT = 8, 16
_COLUMNS, _LINES = 48, _SCREEN_HEIGHT // _CELL_HEIGHT
SIZE = (_SCREEN_WIDTH + _COLUMNS * _CELL_WIDTH, _SCREEN_HEIGHT)
MOST_SCHEMES = 5
_LINGER = 6  # steps that a payment stays lit

_PAPER = (20, 22, 28)
_INKS = ((235, 235, 235), (150, 155, 168), (96, 222, 128), (255, 118, 108), (255, 208, 88))
_PLAIN, _DIM, _GAIN, _LOSS, _HEADING = range(len(_INKS))
_SHADES = 4  # of each ink, for smooth letters
_UNSEEN = 255

Line = list[tuple[str, int]]  # pieces of text, each with its ink


@dataclass
class _Account:
    name: str
    total: float = 0
    sums: dict[str, float] = field(default_factory=dict)
    latest: dict[str, tuple[int, float]] = field(default_factory=dict)  # each term's last step, and its value then


class Overlay:
    def __init__(self, title: str, scheme_names: Sequence[str]) -> None:
        if len(scheme_names) > MOST_SCHEMES:
            raise InputError(f"The picture has room for {MOST_SCHEMES} schemes. Give --scheme fewer times.")
        self._title, self._names = title, scheme_names
        # The console has 64 colours, and each joins the palette when first seen.
        self.palette = np.zeros((256, 3), np.uint8)
        self._colours = len(_INKS) * _SHADES
        self.palette[: self._colours] = np.concatenate([np.linspace(_PAPER, ink, _SHADES) for ink in _INKS])
        self._index_of = np.full(1 << 15, _UNSEEN, np.uint8)
        self._canvas = np.zeros(SIZE[::-1], np.uint8)
        self.begin(0)

    def begin(self, episode: int) -> None:
        self._episode, self.step, self._accounts = episode, 0, [_Account(name) for name in self._names]
        self.announce("")

    def announce(self, message: str) -> None:
        """Put a line of text at the foot of the panel."""
        self._message, self._is_stale = message, True

    def pay(self, receipts: Sequence[Receipt]) -> None:
        """Count the next step, given its receipt under each scheme."""
        self.step, self._is_stale = self.step + 1, True
        for account, receipt in zip(self._accounts, receipts, strict=True):
            account.total += receipt.reward
            for name, value in (receipt.terms | ({"(clamp)": receipt.clamp} if receipt.clamp else {})).items():
                account.sums[name] = account.sums.get(name, 0) + value
                account.latest[name] = (self.step, value)

    def draw(self, screen: Pixels) -> Pixels:
        """The whole picture. The next call draws over it."""
        coarse = (screen >> 3).astype(np.uint16)
        keys = coarse[..., 0] << 10 | coarse[..., 1] << 5 | coarse[..., 2]
        while (indices := self._index_of.take(keys)).max() == _UNSEEN:
            first = np.unravel_index(indices.argmax(), indices.shape)
            self._index_of[keys[first]], self.palette[self._colours] = self._colours, screen[first]
            self._colours = min(self._colours + 1, _UNSEEN - 1)
        self._canvas[::2, :_SCREEN_WIDTH] = self._canvas[1::2, :_SCREEN_WIDTH] = indices.repeat(2, axis=1)
        if self._is_stale:
            self._canvas[:, _SCREEN_WIDTH:] = np.vstack([_render(line) for line in self.lines()])
            self._is_stale = False
        return self._canvas

    def lines(self) -> list[Line]:
        """The panel's text."""
        where = f"  episode {self._episode}  step {self.step}"
        lines: list[Line] = [[(_fit(self._title, _COLUMNS - 2 - len(where)), _PLAIN), (where, _DIM)]]
        room = (_LINES - 2) // len(self._accounts)
        for account in self._accounts:
            block: list[Line] = [[], [(_fit(account.name, 34) + _figure(account.total, 12), _HEADING)]]
            names = sorted(account.latest, key=lambda name: -account.latest[name][0])
            fitting = room - len(block)
            shown = fitting if len(names) <= fitting else fitting - 1
            block += [self._line(name, account, [name]) for name in sorted(names[:shown])]
            if rest := names[shown:]:
                block.append(self._line(f"({len(rest)} more)", account, rest))
            lines += block + [[]] * (room - len(block))
        lines[1] = [(f"{'just now':>38}{'so far':>8}", _DIM)]
        return [*lines, *[[]] * (_LINES - 1 - len(lines)), [(self._message, _HEADING)]]

    def _line(self, label: str, account: _Account, names: Sequence[str]) -> Line:
        """What some terms paid together: on the last step that any did, and so far."""
        step = max(account.latest[name][0] for name in names)
        value = sum(paid for when, paid in (account.latest[name] for name in names) if when == step)
        is_lit = self.step - step < _LINGER
        ink = _DIM if not is_lit else _GAIN if value > 0 else _LOSS if value < 0 else _PLAIN
        last = _figure(value, 8) if is_lit else " " * 8
        return [(_fit(label, 30) + last, ink), (_figure(sum(account.sums[name] for name in names), 8), _PLAIN)]


def _fit(text: str, width: int) -> str:
    return text.ljust(width) if len(text) <= width else f"{text[: width - 1]}…"


def _figure(value: float, width: int) -> str:
    return f"{value:+z{width}.{2 if abs(value) < 1000 else 0}f}" if abs(value) < 1e6 else f"{value:+{width}.0e}"


def _render(line: Line) -> Pixels:
    glyphs = [_glyph(character, ink) for text, ink in line for character in text][: _COLUMNS - 1]
    blank = _glyph(" ", _PLAIN)
    return np.concatenate([blank, *glyphs, *[blank] * (_COLUMNS - 1 - len(glyphs))], axis=1)


@cache
def _glyph(character: str, ink: int) -> Pixels:
    """Drawing whole strings with Pillow would take longer than a frame lasts."""
    cell = Image.new("L", (_CELL_WIDTH, _CELL_HEIGHT))
    ImageDraw.Draw(cell).text((0, 0), character if character.isprintable() else "?", 255, _font())
    shades = np.asarray(cell) // (256 // _SHADES)
    return np.where(shades, ink * _SHADES + shades, 0).astype(np.uint8)


@cache
def _font() -> ImageFont.FreeTypeFont:
    import matplotlib

    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSansMono.ttf", 13)
