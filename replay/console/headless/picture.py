"""Draws a console's last frame from its video memory. Within a frame, it knows only of one change of scroll."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled
from replay.console.headless import ppu

_MARGIN, _WIDTH, _TILES = 8, 256, 33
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
Words = NDArray[np.uint64]


@allocating
def draw_picture(consoles: NDArray[Any], index: int, out: Bytes) -> None:
    console, words = consoles[index], out.reshape(-1).view(np.uint64).reshape(len(out), -1)
    background, sprites = np.empty(_WIDTH + 8, np.uint8), np.empty(_WIDTH + 8, np.uint8)
    patterns, shades = np.empty(_TILES, np.uint64), np.empty(_TILES, np.uint64)
    pairs, has_sprites, tiles_of = _pairs_of_colours(console), np.zeros(0x120, np.bool_), -1
    for top in console.sprites[::4]:
        has_sprites[top + 1 : top + 1 + ppu.sprite_height(console)] = True
    for row in range(len(out)):
        first, fine_x = _scroll_of(console, row + _MARGIN)
        if first & 0xFFF != tiles_of:  # eight lines share their tiles
            tiles_of = first & 0xFFF
            _tiles(console, tiles_of, patterns, shades)
        _background(console, patterns, shades, first >> 12 & 7, background.view(np.uint64))
        line = background[_MARGIN + fine_x :]
        if has_sprites[row + _MARGIN]:
            _lay_sprites(console, row + _MARGIN, sprites, line)
        _paint(line, pairs, words[row])


@allocating
def _pairs_of_colours(console: Any) -> Words:
    """The six bytes of two pixels, by their entries in the palette."""
    colours, pairs = np.empty(0x20, np.uint64), np.empty((0x20, 0x20), np.uint64)
    for entry in range(0x20):
        colour = console.palette[entry if entry & 3 else 0]
        colours[entry] = _COLOURS[colour & (0x30 if console.shown & _GREY else 0x3F)]
    for left in range(0x20):
        for right in range(0x20):
            pairs[left, right] = colours[left] | colours[right] << np.uint64(24)
    return pairs


@compiled
def _paint(line: Bytes, pairs: Words, words: Words) -> None:
    """Eight pixels at a time, which fill three words."""
    for eight in range(len(words) // 3):
        entries, three = line[8 * eight :], words[3 * eight :]
        first, second = pairs[entries[0], entries[1]], pairs[entries[2], entries[3]]
        third, fourth = pairs[entries[4], entries[5]], pairs[entries[6], entries[7]]
        three[0] = first | second << np.uint64(48)
        three[1] = second >> np.uint64(16) | third << np.uint64(32)
        three[2] = third >> np.uint64(32) | fourth << np.uint64(16)


@compiled
def _scroll_of(console: Any, line: int) -> tuple[int, int]:
    """The address that a line starts at, and its fine X. Below a split, that is counted back from the frame's end."""
    if line < console.split_line or not console.split_line:
        return ppu.moved_down(console.top_scroll, line), console.top_fine_x
    return ppu.moved_down(ppu.moved_down(console.address, ppu.LINES), line), console.fine_x


@compiled
def _tiles(console: Any, first: int, patterns: Words, shades: Words) -> None:
    """For each tile that a line touches, where its pattern starts, and its part of the palette in every byte."""
    for tile in range(_TILES):
        address = ppu.moved_across(first, tile)
        name = console.names[ppu.name_index(console, address)]
        square = address & 0xC00 | 0x3C0 | address >> 4 & 0x38 | address >> 2 & 7
        attributes = console.names[ppu.name_index(console, square)]
        shades[tile] = np.uint64((attributes >> (address >> 4 & 4 | address & 2) & 3) << 2) * _EVERY_BYTE
        patterns[tile] = ppu.pattern_index(console, (console.control & 0x10) << 8 | name << 4)


@compiled
def _background(console: Any, patterns: Words, shades: Words, fine_y: int, entries: Words) -> None:
    """The palette's entry for each of their pixels on one line."""
    if not console.shown & ppu.BACKGROUND:
        entries[:] = 0
        return
    low_bits, high_bits = console.patterns[fine_y:], console.patterns[fine_y + 8 :]
    for tile in range(_TILES):
        low, high = _SPREAD[low_bits[patterns[tile]]], _SPREAD[high_bits[patterns[tile]]]
        entries[tile] = shades[tile] | low | high << np.uint64(1)


@compiled
def _lay_sprites(console: Any, line: int, taken: Bytes, entries: Bytes) -> None:
    """Each pixel goes to the first sprite that covers it, even if that one is behind the background."""
    taken[:] = 0
    drawn = 0
    for sprite in range(0, 0x100 if console.shown & ppu.SPRITES else 0, 4):
        if drawn == _SPRITES_PER_LINE or not 0 <= line - 1 - console.sprites[sprite] < ppu.sprite_height(console):
            continue
        drawn += 1
        attributes, left = console.sprites[sprite + 2], console.sprites[sprite + 3]
        pattern = ppu.pattern_index(console, ppu.sprite_pattern(console, sprite, line - 1))
        low, high = console.patterns[pattern], console.patterns[pattern | 8]
        for pixel in range(8):
            bit, column = pixel if attributes & _MIRRORED else 7 - pixel, left + pixel - _MARGIN
            shade = low >> bit & 1 | (high >> bit & 1) << 1
            if shade and 0 <= column < _WIDTH - 2 * _MARGIN and not taken[column]:
                taken[column] = 1
                if not (attributes & _BEHIND and entries[column] & 3):
                    entries[column] = 0x10 | (attributes & 3) << 2 | shade
