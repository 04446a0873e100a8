"""The picture chip without the picture: its flags, its address and its memory, on stable-retro's timetable.

It is only brought up to date when the game touches it, and at the end of a frame.
"""

import numpy as np

from replay.console.headless.routines import Console, inlined, routine

LINE = 341
LINES = 240
FRAME = 262 * LINE
VBLANK_STARTS = LINE
NMI_AT = VBLANK_STARTS + 12
VBLANK_ENDS = 21 * LINE
LEAD = 16  # a line opens two tiles ahead of its first pixel
FIRST_LINE_OPENS = 22 * LINE - LEAD
# Dots after a line opens.
STEPS_DOWN, CLOSES, REWINDS = 268, 272, 278
DRAWING, CLOSED, REWOUND = range(3)

CONTROL, SHOWN, STATUS, SPRITE_ADDRESS, SPRITE_DATA, SCROLL, ADDRESS, DATA = range(8)  # its registers
IN_VBLANK, SPRITE_HIT, CROWDED = 0x80, 0x40, 0x20  # in `status`
NMI_ON, TALL_SPRITES = 0x80, 0x20  # in `control`
LEFT_EDGE, BACKGROUND, SPRITES = 0x02, 0x08, 0x10  # in `shown`
ACROSS = 0x041F  # the horizontal part of an address
NAMES, PALETTE = 0x2000, 0x3F00


@inlined
def is_rendering(console: Console) -> bool:
    return console.shown & (BACKGROUND | SPRITES) != 0


@inlined
def opens_at(console: Console, line: int) -> int:
    return FIRST_LINE_OPENS + line * LINE - console.odd_frame


@inlined
def pattern_index(console: Console, address: int) -> int:
    if console.mapper[0] & 0x10:
        return (console.mapper[1 + (address >> 12 & 1)] & 1) << 12 | address & 0xFFF
    return address & 0x1FFF


@inlined
def name_index(console: Console, address: int) -> int:
    mirroring = console.mapper[0] & 3
    table = mirroring if mirroring < 2 else address >> 8 + mirroring & 1
    return table << 10 | address & 0x3FF


@inlined
def solid_pixels(console: Console, address: int) -> int:
    index = pattern_index(console, address)
    return console.patterns[index] | console.patterns[index | 8]


@inlined
def moved_across(address: int, tiles: int) -> int:
    column = (address >> 5 & 0x20 | address & 0x1F) + tiles
    return address & ~ACROSS | (column & 0x20) << 5 | column & 0x1F


@inlined
def moved_down(address: int, lines: int) -> int:
    y = address >> 2 & 0xF8 | address >> 12 & 7
    if y >= LINES and y + lines >= 0x100:  # from the attribute rows, it wraps within the same table
        y -= 0x100
    elif y < LINES <= y + lines:
        y -= LINES
        address ^= 0x800
    y += lines
    return address & ~0x73E0 | (y & 0xF8) << 2 | (y & 7) << 12


@inlined
def sprite_height(console: Console) -> int:
    return 16 if console.control & TALL_SPRITES else 8


@routine
def look_for_crowds(console: Console, first: int, lines: int) -> None:
    """Flag a ninth sprite on any of these lines."""
    if console.status & CROWDED:
        return
    height, tops = np.uint8(sprite_height(console)), console.sprite_tops
    for sprite in range(64):
        tops[sprite] = console.sprites[4 * sprite]
    # A crowd can only begin on the first line, or at the top of a sprite.
    for candidate in range(-1, 64):
        line = np.uint8(first) if candidate < 0 else tops[candidate]
        if first <= line < first + lines:
            crowd = np.uint8(0)
            for sprite in range(64):  # in bytes throughout, this is a few vector instructions
                crowd = np.uint8(crowd + ((tops[sprite] <= line) & (np.uint8(line - tops[sprite]) < height)))
            if crowd > 8:
                console.status |= CROWDED
                return


@inlined
def sprite_pattern(console: Console, sprite: int, line: int) -> int:
    """The address of the row that the sprite at this offset puts on the line after this one."""
    y, tile, attributes = console.sprites[sprite], console.sprites[sprite + 1], console.sprites[sprite + 2]
    row, height = line - y, sprite_height(console)
    if attributes & 0x80:
        row = height - 1 - row
    start = (tile & 1) << 12 | (tile & 0xFE) << 4 if height == 16 else (console.control & 8) << 9 | tile << 4
    return start + row + (row & 8)


@routine
def first_sprite_row(console: Console, line: int) -> int:
    """The solid pixels that sprite 0 puts on the line after this one."""
    if not 0 <= line - console.sprites[0] < sprite_height(console):
        return 0
    pixels = solid_pixels(console, sprite_pattern(console, 0, line))
    if console.sprites[2] & 0x40:
        mirrored = 0
        for bit in range(8):
            mirrored |= (pixels >> bit & 1) << 7 - bit
        return mirrored
    return pixels


@inlined
def pass_sprite(console: Console, tiles: int) -> None:
    """Note the solid pixels around sprite 0. They come out of a shift register, two tiles after they go in."""
    first = console.sprite_x >> 3 & 0x1F
    for tile in range(max(console.tiles, first), min(tiles, first + 4)):
        shown = console.shown & BACKGROUND and (tile > 2 or console.shown & LEFT_EDGE)
        console.solid[tile] = console.pixels << console.fine_x >> 8 & (0xFF if shown else 0)
        if is_rendering(console):
            address = moved_across(console.address, tile - console.tiles)
            name = console.names[name_index(console, address)]
            pattern = (console.control & 0x10) << 8 | name << 4 | address >> 12 & 7
            console.pixels = console.pixels << 8 | solid_pixels(console, pattern)


@routine
def draw(console: Console, dot: int) -> None:
    """Fetch this line's tiles up to a dot, and see whether sprite 0 has met a solid pixel."""
    left, tiles = console.sprite_x + 0, dot >> 3  # the sum makes it signed
    if console.sprite_row and tiles * 8 <= left + LEAD < dot:
        tiles += 1
    tiles = min(tiles, len(console.solid))
    if tiles > console.tiles:
        if console.sprite_row:
            pass_sprite(console, tiles)
        if is_rendering(console):
            console.address = moved_across(console.address, tiles - console.tiles)
        console.tiles = tiles
    elif dot < CLOSES:
        return
    if dot >= STEPS_DOWN and not console.stepped_down:
        console.stepped_down = True
        if is_rendering(console):
            console.address = moved_down(console.address, 1)
    if console.sprite_row and (is_rendering(console) or dot >= CLOSES):
        for x in range(left, min(left + 8, dot - LEAD, tiles * 8 - LEAD, 255)):
            if console.sprite_row << x - left & console.solid[x + LEAD >> 3] << (x & 7) & 0x80:
                console.status |= SPRITE_HIT
                console.sprite_row = 0


@inlined
def rewind(console: Console) -> None:
    console.address = console.address & ~ACROSS | console.scroll & ACROSS


@routine
def plain_lines(console: Console) -> int:
    """How many lines, from this one, neither hold a solid pixel of sprite 0 that could hit, nor fetch one."""
    line, top = console.line, console.sprites[0] + 0
    if console.sprite_row or console.next_sprite_row:
        return 0
    if is_rendering(console) and not console.status & SPRITE_HIT:
        for y in range(max(line, top), min(top + sprite_height(console), LINES)):
            if first_sprite_row(console, y):
                return y - line
    return LINES - line


@routine
def draw_lines(console: Console, began: int, now: int) -> None:
    while console.line < LINES:
        opened = opens_at(console, console.line)
        dot = began - opened
        lines = min(dot // LINE, plain_lines(console)) if dot >= LINE and not console.tiles else 0
        if lines:
            if is_rendering(console):
                console.address = moved_down(console.address, lines)
                rewind(console)
                look_for_crowds(console, console.line, lines)
            console.line += lines
            continue
        if console.phase == DRAWING:
            if dot < CLOSES:
                draw(console, now - max(opened, FIRST_LINE_OPENS))
                return
            draw(console, CLOSES)
            console.phase, console.sprite_row = CLOSED, 0
            if is_rendering(console):
                look_for_crowds(console, console.line, 1)
                console.next_sprite_row = first_sprite_row(console, console.line)
                console.sprite_x = console.sprites[3]
        if console.phase == CLOSED and dot >= REWINDS:
            console.phase = REWOUND
            if is_rendering(console):
                rewind(console)
        if dot < LINE:
            return
        if console.shown & SPRITES:
            console.sprite_row = console.next_sprite_row * (not console.status & SPRITE_HIT)
            console.next_sprite_row = 0
        console.line += 1
        console.phase, console.tiles, console.stepped_down = DRAWING, 0, False


@routine
def catch_up(console: Console, began: int, now: int) -> None:
    """Apply what happened before an instruction began, and draw up to `now`, which may be 0 for no further."""
    if console.warming_up:
        return
    before, console.drawn_to = console.drawn_to, began
    if before < VBLANK_STARTS <= began:
        console.status |= IN_VBLANK
        console.sprite_address = 0
    if before < VBLANK_ENDS <= began:
        console.status = 0
    if began >= FIRST_LINE_OPENS:
        if before < FIRST_LINE_OPENS:
            console.line = console.next_sprite_row = 0  # as in stable-retro, a row fetched on the last line stays
            console.top_scroll, console.top_fine_x, console.split_line = console.scroll, console.fine_x, 0
            if is_rendering(console):
                console.address = console.scroll
        draw_lines(console, began, now)


@inlined
def steady_until(console: Console, flags: int) -> int:
    """A time before which these status flags will not change unless the game changes them."""
    if console.drawn_to < VBLANK_STARTS:
        return VBLANK_STARTS
    if console.drawn_to < VBLANK_ENDS:
        return VBLANK_ENDS
    if console.drawn_to < FIRST_LINE_OPENS:
        return FIRST_LINE_OPENS
    return 0 if flags & CROWDED else opens_at(console, console.line + plain_lines(console))


@inlined
def read_status(console: Console) -> int:
    value = console.status | console.latch & 0x1F
    console.status &= ~IN_VBLANK
    console.second_write = False
    return value


@inlined
def step_address(console: Console) -> None:
    console.address += 32 if console.control & 4 else 1


@inlined
def read_data(console: Console) -> int:
    value = console.latch = console.read_buffer
    address = console.address & 0x3FFF
    if address < NAMES:
        console.read_buffer = console.patterns[pattern_index(console, address)]
    else:
        console.read_buffer = console.names[name_index(console, address)]
    if is_rendering(console) and console.began >= opens_at(console, 0) + LEAD and console.line < LINES:
        console.address = moved_down(console.address, 1)
    else:
        step_address(console)
    return value


@inlined
def write_sprite(console: Console, value: int) -> None:
    console.sprites[console.sprite_address] = value
    console.sprite_address += 1


@inlined
def write_register(console: Console, register: int, value: int) -> None:
    console.latch = value
    if SCROLL <= register <= ADDRESS and console.began >= FIRST_LINE_OPENS and console.line < LINES:
        console.split_line = console.line + 1
    if register == CONTROL:
        console.control = value
        console.scroll = console.scroll & ~0xC00 | (value & 3) << 10
    elif register == SHOWN:
        console.shown = value
    elif register == SPRITE_ADDRESS:
        console.sprite_address = value
    elif register == SPRITE_DATA:
        write_sprite(console, value)
    elif register == SCROLL:
        if console.second_write:
            console.scroll = console.scroll & ~0x73E0 | (value & 0xF8) << 2 | (value & 7) << 12
        else:
            console.scroll = console.scroll & ~0x1F | value >> 3
            console.fine_x = value & 7
        console.second_write ^= 1
    elif register == ADDRESS:
        if console.second_write:
            console.address = console.scroll = console.scroll & 0xFF00 | value
        else:
            console.scroll = console.scroll & 0xFF | (value & 0x3F) << 8
        console.second_write ^= 1
    elif register == DATA:
        address = console.address & 0x3FFF
        if address < NAMES:
            console.patterns[pattern_index(console, address)] = value
        elif address < PALETTE:
            console.names[name_index(console, address)] = value
        else:  # the sprites' first colours are the background's
            console.palette[address & (0x1F if address & 3 else 0x0F)] = value & 0x3F
        step_address(console)
