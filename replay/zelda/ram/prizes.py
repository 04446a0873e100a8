"""What lies in rooms and on shops' shelves, by the game's own numbers, and what people call it."""

import re
from typing import Final, NamedTuple

import numpy as np

from data.compiled import compiled
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEMS, Ram, byte, item_value

COUNTED: Final = ("keys", "bombs", "rupees", "heart-container", "triforce", "compass", "map")  # the rest have grades
GOODS: Final = (*ITEMS, "magic_shield")
_SHIELD, _BOMBS = GOODS.index("magic_shield"), GOODS.index("bombs")


class Prize(NamedTuple):
    name: str
    item: str  # its name in a kit
    amount: int = 1  # how many, or which grade


def _prize(entry: str) -> Prize:
    name, item, amount = [*entry.split(":"), "", ""][:3]
    return Prize(name.replace("_", " "), item or name, int(amount or 1))


_IN_ORDER = """bombs::4 wooden_sword:sword white_sword:sword:2 magic_sword:sword:3 food whistle blue_candle:candle
    red_candle:candle:2 wooden_arrows:arrows silver_arrows:arrows:2 bow magic_key raft ladder triforce_of_power:triforce
    five_rupees:rupees:5 magic_rod book blue_ring:ring red_ring:ring:2 power_bracelet letter compass map rupees key:keys
    heart_container:heart-container triforce magic_shield boomerang magic_boomerang:boomerang:2 blue_potion:potion
    red_potion:potion:2"""
PRIZES: Final = tuple(map(_prize, _IN_ORDER.split()))


def plain_words(text: str) -> str:
    """Without capitals, "the", "'s", or the marks that join words."""
    return " ".join(re.sub(r"\bthe\b|['’]s\b|[-_,]", " ", text.lower()).split())


# A name asks for that grade or better. A kit's name asks for any.
WANTED: Final = {
    **{prize.name: prize._replace(amount=1) if prize.item in COUNTED else prize for prize in PRIZES},
    **{plain_words(item): Prize(plain_words(item), item) for item in GOODS},
}
_GOOD_OF_PRIZE: Final = np.array([GOODS.index(prize.item) for prize in PRIZES] + [-1] * (64 - len(PRIZES)))
_AMOUNT_OF_PRIZE: Final = np.resize([prize.amount for prize in PRIZES], 64)
_IS_COUNTED: Final = np.isin(GOODS, COUNTED)


@compiled
def goods_held(ram: Ram, good: int) -> int:
    return byte(ram, at.MAGIC_SHIELD) if good == _SHIELD else item_value(ram, good)


@compiled
def has_enough(ram: Ram, good: int, grade: int) -> bool:
    """Whether one more would add nothing."""
    if good == _BOMBS:
        return ram[at.BOMBS] >= ram[at.BOMB_LIMIT]
    return not _IS_COUNTED[good] and goods_held(ram, good) >= grade


@compiled
def shelf_of(ram: Ram, good: int, grade: int) -> int:
    """Which of a cave's three shelves has it. With none, the middle one."""
    for shelf in range(3):
        prize = ram[at.WARES + shelf] & 0x3F
        if _GOOD_OF_PRIZE[prize] == good and _AMOUNT_OF_PRIZE[prize] >= grade:
            return shelf
    return 1
