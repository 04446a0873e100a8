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
