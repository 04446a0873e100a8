"""The sound chip's sample channel: the only one that a game feels, since each byte it fetches stalls the processor."""

import numpy as np

from replay.console.headless.routines import Console, inlined
from replay.console.headless.state import CYCLE

BIT_TIMES = CYCLE * np.array([428, 380, 340, 320, 286, 254, 226, 214, 190, 160, 142, 128, 106, 84, 72, 54])
FETCH_TIME = 4 * CYCLE
LOOPS = 0x40


@inlined
def bit_time(console: Console) -> int:
    return BIT_TIMES[console.sample_format & 0xF]


@inlined
def empties_at(console: Console) -> int:
    """When the channel takes the byte out of its buffer."""
    return console.next_bit_at + (7 - console.bits_played) * bit_time(console)


@inlined
def play_until(console: Console, time: int) -> None:
    """The channel's timer runs whether or not there is a sample."""
    if time >= console.next_bit_at:
        bits = (time - console.next_bit_at) // bit_time(console) + 1
        console.next_bit_at += bits * bit_time(console)
        if console.bits_played + bits >= 8:
            console.buffered = False
        console.bits_played = console.bits_played + bits & 7


@inlined
def start_sample(console: Console) -> None:
    console.sample_left = 16 * console.sample_length + 1


@inlined
def fetch_byte(console: Console) -> None:
    console.buffered = True
    console.sample_left -= 1
    if not console.sample_left and console.sample_format & LOOPS:
        start_sample(console)


@inlined
def fetch_if_due(console: Console) -> int:
    """Returns the time that it took."""
    if console.buffered or not console.sample_left:
        return 0
    fetch_byte(console)
    return FETCH_TIME


@inlined
def most_stall(console: Console, end: int) -> int:
    """The most time that fetches can take from now until the end."""
    if not console.sample_left or empties_at(console) >= end:
        return 0
    return FETCH_TIME * ((end - empties_at(console)) // (8 * bit_time(console)) + 1)


@inlined
def settle(console: Console, boundary: int, history: int) -> int:
    """Make the fetches that belonged to the instructions before a boundary, and return how long they took.

    Code cannot tell that it has been stalled until it touches a chip, so it runs on and pays here. The channel looks at
    the clock after each instruction's basic cycles, and if its buffer is then empty the next instruction waits.
    """
    last_look = boundary - CYCLE * (history & 0xF)
    look_before = last_look - CYCLE * ((history >> 4 & 0xF) + (history >> 8 & 0xF))
    stall = 0
    while console.sample_left and empties_at(console) <= look_before + stall:
        console.next_bit_at, console.bits_played = empties_at(console) + bit_time(console), 0
        fetch_byte(console)
        stall += FETCH_TIME
    play_until(console, last_look + stall)
    return stall
