"""How items are given to Link, and which of them he can use."""

from typing import Final

from data.compiled import compiled
from replay.zelda.actions import NO_TOOL, TOOL_COUNT, Tool
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEM_ADDRESSES, Ram

# Hearts are given as health.
MOST_OF_ITEM: Final = {item: 1 for item in ITEM_ADDRESSES if item != "heart-container"} | {
    **dict.fromkeys(("arrows", "candle", "potion", "ring", "boomerang"), 2),
    **dict.fromkeys(("compass", "map", "triforce", "rupees", "keys"), 255),
    "sword": 3,
    "bombs": 16,
    "magic_shield": 1,
}
# By Tool: its place in the item menu. The game keeps how many Link has at that offset from the sword.
MENU_SLOTS: Final = (0, 1, 2, 4, 5, 6, 7, 8, 15)
SELECTABLE: Final = {tool.name.lower(): slot for tool, slot in zip(Tool, MENU_SLOTS, strict=True)}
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
def selected_tool(ram: Ram) -> int:
    for tool in range(TOOL_COUNT):
        if ram[at.SELECTED_ITEM] == MENU_SLOTS[tool]:
            return tool
    return NO_TOOL


@compiled
def can_use(ram: Ram, tool: int) -> bool:
    """Whether it would work, were it on the B button."""
    if tool == Tool.BOOMERANG:
        return ram[at.BOOMERANG] > 0 or ram[at.MAGIC_BOOMERANG] > 0
    if tool == Tool.ARROWS:
        return ram[at.ARROWS] > 0 and ram[at.BOW] > 0 and ram[at.RUPEES] > 0
    if tool == Tool.LETTER:  # once it has been shown, or with a potion in its place, the menu skips it
        return ram[at.LETTER] == 1 and ram[at.POTION] == 0
    return tool != NO_TOOL and ram[at.SWORD + MENU_SLOTS[tool]] > 0


@compiled
def is_busy(ram: Ram, tool: int) -> bool:
    """Whether its last use is still running its course."""
    if tool == Tool.BOMBS or tool == Tool.CANDLE:
        return ram[at.STATE + at.FIRST_BOMB_SLOT] != 0
    if tool == Tool.WHISTLE:
        return ram[at.POND_DRAINED] != 0
    return ram[at.STATE + (at.ARROW_SLOT if tool == Tool.ARROWS else at.BOOMERANG_SLOT)] != 0


@compiled
def is_burnt_out(ram: Ram) -> bool:
    """Whether the blue candle's one flame for this screen has come and gone."""
    burns = ram[at.STATE + at.FIRST_BOMB_SLOT] != 0 or ram[at.STATE + at.SECOND_BOMB_SLOT] != 0
    return ram[at.CANDLE] == 1 and ram[at.CANDLE_USED] != 0 and not burns
