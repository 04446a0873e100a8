"""How items are given to Link, and which of them he can use."""

from typing import Final

from data.compiled import compiled
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEM_ADDRESSES, Ram, byte

# Hearts are given as health, and the Triforce is only ever won.
MOST_OF_ITEM: Final = {item: 1 for item in ITEM_ADDRESSES if item not in ("heart-container", "triforce")} | {
    **dict.fromkeys(("arrows", "candle", "potion", "ring", "boomerang"), 2),
    **dict.fromkeys(("compass", "map", "rupees", "keys"), 255),
    "sword": 3,
    "bombs": 16,
    "magic_shield": 1,
}
SELECTABLE: Final = {"boomerang": 0, "bombs": 1, "arrows": 2, "candle": 4, "whistle": 5, "food": 6, "potion": 7}
SELECTABLE["magic_rod"] = 8
_BOOMERANG, _BOMBS, _ARROWS, _LAST_SELECTABLE = (SELECTABLE[i] for i in ("boomerang", "bombs", "arrows", "magic_rod"))
_USUAL_BOMB_LIMIT: Final = 8


def item_writes(item: str, amount: int) -> dict[int, int]:
    if item == "magic_shield":
        return {at.MAGIC_SHIELD: amount}
    if item == "boomerang":
        return {at.BOOMERANG: min(amount, 1), at.MAGIC_BOOMERANG: amount >> 1}
    if item == "bombs":
        return {at.BOMBS: amount, at.BOMB_LIMIT: max(amount, _USUAL_BOMB_LIMIT)}
    return {ITEM_ADDRESSES[item]: amount}


@compiled
def can_strike(ram: Ram) -> bool:
    return ram[at.SWORD] > 0 and ram[at.SWORD_BLOCKED] == 0 and ram[at.SWORD_CURSED] == 0


@compiled
def can_bomb(ram: Ram) -> bool:
    return ram[at.SELECTED_ITEM] == _BOMBS and ram[at.BOMBS] > 0


@compiled
def can_use_item(ram: Ram) -> bool:
    """Whether something other than bombs is on the B button, and would work."""
    selected = byte(ram, at.SELECTED_ITEM)
    if selected == _BOOMERANG:
        return ram[at.BOOMERANG] > 0 or ram[at.MAGIC_BOOMERANG] > 0
    if selected == _ARROWS:
        return ram[at.ARROWS] > 0 and ram[at.BOW] > 0 and ram[at.RUPEES] > 0
    return _ARROWS < selected <= _LAST_SELECTABLE and ram[at.SWORD + selected] > 0
