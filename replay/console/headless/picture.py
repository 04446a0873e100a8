"""Draws a console's last frame from its video memory. It knows nothing of changes in the middle of a frame."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from replay.console.headless import ppu

_MARGIN, _WIDTH = 8, 256
_SPRITES_PER_LINE: Final = 8
_GREY, _BEHIND, _MIRRORED = 0x01, 0x20, 0x40
# The console's 64 colours, as measured on stable-retro's screen.
_HEX: Final = (
    "707470 201888 0000a8 400098 880070 a80010 a00000 780800 402c00 004400 005000 003c10 183c58 000000 000000 000000 "
    "b8bcb8 0070e8 2038e8 8000f0 b800b8 e00058 d82800 c84c08 887000 009400 00a800 009038 008088 000000 000000 000000 "
    "f8fcf8 38bcf8 5894f8 4088f8 f078f8 f874b0 f87460 f89838 f0bc38 80d010 48dc48 58f898 00e8d8 787878 000000 000000 "
    "f8fcf8 a8e4f8 c0d4f8 d0c8f8 f8c4f8 f8c4d8 f8bcb0 f8d8a8 f8e4a0 e0fca0 a8f0b8 b0fcc8 98fcf0 c0c4c0 000000 000000 "
)
_COLOURS: Final = np.frombuffer(bytes.fromhex(_HEX), np.uint8).reshape(64, 3)

Bytes = NDArray[np.uint8]


@compiled
def draw_picture(consoles: NDArray[Any], index: int, out: Bytes) -> None:
    console = consoles[index]
    background, sprites = np.empty(_WIDTH + 8, np.uint8), np.empty(_WIDTH + 8, np.uint8)
    colours = np.empty((0x20, 3), np.uint8)
    for entry in range(0x20):
        colour = console.palette[entry if entry & 3 else 0] & (0x30 if console.shown & _GREY else 0x3F)
        for channel in range(3):
            colours[entry, channel] = _COLOURS[colour, channel]
    for row in range(len(out)):
        _background(console, row + _MARGIN, background)
        _sprites(console, row + _MARGIN, sprites)
        for column in range(out.shape[1]):
            entry, sprite = background[column + _MARGIN + console.fine_x], sprites[column + _MARGIN]
            if sprite and not (sprite & _BEHIND and entry & 3):
                entry = sprite & 0x1F
            for channel in range(3):
                out[row, column, channel] = colours[entry, channel]


@compiled
def _background(console: Any, line: int, entries: Bytes) -> None:
    """The palette's entry for each pixel of the 33 tiles that a line touches."""
    entries[:] = 0
    first = ppu.moved_down(console.scroll, line)
    for tile in range(len(entries) // 8 if console.shown & ppu.BACKGROUND else 0):
        address = ppu.moved_across(first, tile)
        name = console.names[ppu.name_index(console, address)]
        square = address & 0xC00 | 0x3C0 | address >> 4 & 0x38 | address >> 2 & 7
        attributes = console.names[ppu.name_index(console, square)]
        shades = (attributes >> (address >> 4 & 4 | address & 2) & 3) << 2
        pattern = ppu.pattern_index(console, (console.control & 0x10) << 8 | name << 4 | address >> 12 & 7)
        low, high = console.patterns[pattern], console.patterns[pattern | 8]
        for pixel in range(8):
            entries[8 * tile + pixel] = shades | low >> 7 - pixel & 1 | (high >> 7 - pixel & 1) << 1


@compiled
def _sprites(console: Any, line: int, entries: Bytes) -> None:
    """The palette's entry for each pixel that a sprite covers, with its _BEHIND flag. The first sprite wins."""
    entries[:] = 0
    drawn = 0
    for sprite in range(0, 0x100 if console.shown & ppu.SPRITES else 0, 4):
        if drawn == _SPRITES_PER_LINE or not 0 <= line - 1 - console.sprites[sprite] < ppu.sprite_height(console):
            continue
        drawn += 1
        attributes, left = console.sprites[sprite + 2], console.sprites[sprite + 3]
        pattern = ppu.pattern_index(console, ppu.sprite_pattern(console, sprite, line - 1))
        low, high = console.patterns[pattern], console.patterns[pattern | 8]
        for pixel in range(8):
            bit = pixel if attributes & _MIRRORED else 7 - pixel
            shade = low >> bit & 1 | (high >> bit & 1) << 1
            if shade and not entries[left + pixel]:
                entries[left + pixel] = attributes & _BEHIND | 0x10 | (attributes & 3) << 2 | shade
