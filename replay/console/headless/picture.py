"""Draws a console's last frame from its video memory. Within a frame, it knows only of one change of scroll."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled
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
_COLOURS: Final = np.array([int.from_bytes(bytes.fromhex(each), "little") for each in _HEX.split()], np.uint32)
# For each byte of a pattern, its eight bits as bytes, the leftmost first.
_SPREAD: Final = np.unpackbits(np.arange(256, dtype=np.uint8)).view(np.uint64)
_EVERY_BYTE: Final = np.uint64(0x0101010101010101)

Bytes = NDArray[np.uint8]


@allocating
def draw_picture(consoles: NDArray[Any], index: int, out: Bytes) -> None:
    console = consoles[index]
    background, sprites = np.empty(_WIDTH + 8, np.uint8), np.empty(_WIDTH + 8, np.uint8)
    colours = np.empty(0x20, np.uint32)
    for entry in range(0x20):
        colours[entry] = _COLOURS[
            console.palette[entry if entry & 3 else 0] & (0x30 if console.shown & _GREY else 0x3F)
        ]
    for row in range(len(out)):
        first, fine_x = _scroll_of(console, row + _MARGIN)
        _background(console, first, background)
        line, pixels = background[_MARGIN + fine_x :], out[row].reshape(-1)
        if _sprites(console, row + _MARGIN, sprites):
            for column, sprite in enumerate(sprites[_MARGIN : _WIDTH - _MARGIN]):
                if sprite and not (sprite & _BEHIND and line[column] & 3):
                    line[column] = sprite & 0x1F
        for column in range(np.uint64(out.shape[1])):  # unsigned, which spares each index a test
            colour, red = colours[line[column]], np.uint64(3) * column
            pixels[red], pixels[red + np.uint64(1)], pixels[red + np.uint64(2)] = (
                colour,
                colour >> 8,
                colour >> 16,
            )


@compiled
def _scroll_of(console: Any, line: int) -> tuple[int, int]:
    """The address that a line starts at, and its fine X. Below a split, that is counted back from the frame's end."""
    if line < console.split_line or not console.split_line:
        return ppu.moved_down(console.top_scroll, line), console.top_fine_x
    return ppu.moved_down(ppu.moved_down(console.address, ppu.LINES), line), console.fine_x


@compiled
def _background(console: Any, first: int, entries: Bytes) -> None:
    """The palette's entry for each pixel of the 33 tiles that a line touches."""
    entries[:] = 0
    by_tile = entries.view(np.uint64)
    for tile in range(len(by_tile) if console.shown & ppu.BACKGROUND else 0):
        address = ppu.moved_across(first, tile)
        name = console.names[ppu.name_index(console, address)]
        square = address & 0xC00 | 0x3C0 | address >> 4 & 0x38 | address >> 2 & 7
        attributes = console.names[ppu.name_index(console, square)]
        shades = (attributes >> (address >> 4 & 4 | address & 2) & 3) << 2
        pattern = ppu.pattern_index(console, (console.control & 0x10) << 8 | name << 4 | address >> 12 & 7)
        low, high = _SPREAD[console.patterns[pattern]], _SPREAD[console.patterns[pattern | 8]]
        by_tile[tile] = np.uint64(shades) * _EVERY_BYTE | low | high << np.uint64(1)


@compiled
def _sprites(console: Any, line: int, entries: Bytes) -> int:
    """The palette's entry for each pixel that a sprite covers, with its _BEHIND flag. Returns how many were drawn."""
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
    return drawn
