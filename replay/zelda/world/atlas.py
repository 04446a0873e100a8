"""The world, as the user's own ROM has it. Each room is read from the memory of a console that has just loaded it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.zelda.actions import Direction
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.prizes import PRIZES, Prize
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, Ram
from replay.zelda.world.rooms import (
    GRID_SIZE,
    OPEN_DOOR,
    ROOMS,
    STAIRS,
    WALL,
    door_kind,
    grid_point,
    next_door,
    open_false_wall,
    read_walk_mask,
)
from replay.zelda.world.wavefront import is_quarry, item_shows

_NO_ITEM, _BRACELET, _RUPEE = 0x03, 0x14, 0x18
_CELLAR_LAYOUTS: Final = (0x3E, 0x3F)
_SECOND_QUEST_ONLY: Final = 2
_FIRST_CAVE, _FIRST_MONEY_CAVE = 0x10, 0x21
_HEARTS_FOR_CAVE: Final = {0x12: 5, 0x13: 12}
_POTION_SHOP: Final = 0x1A
_STATUES, _STATUE_Y = 7, 128
CLEARING: Final = 1  # the trigger that most shutters have


class Ware(NamedTuple):
    prize: Prize
    price: int
    hearts: int = 0  # that Link must have
    needs_letter: bool = False


class Cellar(NamedTuple):
    ends: tuple[int, int]  # the rooms at its left and right ladders: the same one, if it holds an item
    item: Prize | None
    landing: int  # the grid point where Link comes out


@dataclass(frozen=True, eq=False)
class Room:
    place: int
    memory: Ram
    doors: tuple[int, ...]  # by Direction
    trigger: int
    enemies: tuple[int, ...]  # the types of those that must die for it to be clear
    item: Prize | None
    item_is_hidden: bool
    statue: tuple[int, int] | None  # the one that hides the cave or the item
    below: int | None  # the place that its stairs lead to
    wares: tuple[Ware, ...]  # in its cave
    landing: int  # the grid point where Link comes up again, on the overworld

    def walk(self, ladder: bool, raft: bool) -> NDArray[np.uint8]:
        """With every door taken for open."""
        memory, walk = self.memory.copy(), np.zeros(GRID_SIZE, np.uint8)
        memory[at.LADDER], memory[at.RAFT] = ladder, raft
        read_walk_mask(memory, np.full(4, OPEN_DOOR, np.uint8), walk)
        open_false_wall(memory, walk)
        return walk


class Atlas:
    """`load` gives the memory of a console that has loaded a place, or None if the game has no such room."""

    def __init__(self, game: Game, load: Callable[[int], Ram | None]) -> None:
        self.game, self._load = game, load
        self.entrances = {each.level: each.level << LEVEL_SHIFT | each.entrance for each in game.facts.dungeons}
        self.door_rooms = {each.level: each.door_room for each in game.facts.dungeons}
        self._rooms: dict[int, Room | None] = {}
        listed = game.body[game.facts.statues :][: 2 * _STATUES] if game.facts.statues else b""
        self._statues = dict(zip(listed[:_STATUES], listed[_STATUES:], strict=True))

    def room(self, place: int) -> Room | None:
        """That above a cave, for a cave of the overworld."""
        place &= ~CAVE_BIT
        if place not in self._rooms:
            memory = self._load(place)
            self._rooms[place] = None if memory is None else self._read(place, memory)
        return self._rooms[place]

    def cellar(self, place: int) -> Cellar | None:
        entrance, room = self.room(self.entrances[place >> LEVEL_SHIFT]), place % ROOMS
        if not entrance or room not in self._cellars(entrance.memory):
            return None
        left, right, way_out, item = entrance.memory[
            room + np.array([at.LEFT_LADDER, at.RIGHT_LADDER, at.CELLAR_EXIT, at.ROOM_ITEMS])
        ].tolist()
        prize = PRIZES[item & 0x1F] if left == right else None
        return Cellar((left, right), prize, grid_point(way_out & 0xF0, (way_out & 15) * 16 + 13))

    def places(self, level: int) -> list[int]:
        """The rooms of a level that its entrance leads to, and its cellars, in order."""
        if not level:
            return [place for place in range(ROOMS) if self.room(place)]
        found = [self.entrances[level]]
        for place in found:
            ahead: list[int | None] = []
            if place & CAVE_BIT and (cellar := self.cellar(place)):
                ahead += [level << LEVEL_SHIFT | end for end in cellar.ends]
            elif room := self.room(place):
                ahead += [room.below, *(next_door(place, side) for side in Direction if room.doors[side] != WALL)]
                if place == self.entrances[level]:
                    ahead = [each for each in ahead if each != next_door(place, Direction.S)]
            found += [each for each in dict.fromkeys(ahead) if each is not None and each not in found]
        return sorted(found, key=lambda place: place % ROOMS)

    def _cellars(self, memory: Ram) -> list[int]:
        """By their layouts, since one level's own list leaves its cellar out."""
        layouts = memory[at.LAYOUTS : at.LAYOUTS + ROOMS] & 0x3F
        return np.flatnonzero(np.isin(layouts, _CELLAR_LAYOUTS)).tolist() if self.game.is_whole else []

    def _read(self, place: int, memory: Ram) -> Room:
        level, room = place >> LEVEL_SHIFT, place % ROOMS
        statue = (self._statues[room], _STATUE_Y) if not level and room in self._statues else None
        slots = range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1)
        item = int(memory[at.ROOM_ITEM])
        wares: tuple[Ware, ...] = ()
        if level:
            cellars = self._cellars(memory)
            under = [each for each in cellars if room in memory[[at.LEFT_LADDER + each, at.RIGHT_LADDER + each]]]
            below = place - room + (CAVE_BIT | under[0]) if under else None
        else:
            below, wares = self._read_cave(room, memory)
            item = item if item_shows(memory) else _BRACELET if statue and below is None else _NO_ITEM
        return Room(
            place=place,
            memory=memory,
            doors=tuple(int(door_kind(memory, room, side)) if level else OPEN_DOOR for side in range(4)),
            trigger=int(memory[at.ROOM_TRIGGER]) & 7 if self.game.is_whole else CLEARING,
            enemies=tuple(int(memory[at.TYPE + slot]) for slot in slots if is_quarry(memory, slot)),
            item=PRIZES[item] if item != _NO_ITEM and item < len(PRIZES) else None,
            item_is_hidden=not item_shows(memory),
            statue=statue,
            below=below,
            wares=wares,
            landing=self._landing(room, memory),
        )

    def _landing(self, room: int, memory: Ram) -> int:
        if self.game.is_whole:
            return grid_point(
                int(memory[at.CAVE_EXIT_X + room]) & 0xF0, 77 + 16 * int(memory[at.CAVE_EXIT_Y + room] & 7)
            )
        walk = np.zeros(GRID_SIZE, np.uint8)
        read_walk_mask(memory, np.zeros(4, np.uint8), walk)
        return int((walk & STAIRS).argmax())

    def _read_cave(self, room: int, memory: Ram) -> tuple[int | None, tuple[Ware, ...]]:
        if levels := [level for level, door in self.door_rooms.items() if door == room]:
            return self.entrances[levels[0]], ()
        if not self.game.is_whole:
            gifts = tuple(Ware(PRIZES[gift.prize], 0) for gift in self.game.facts.gifts if gift.room == room)
            return room | CAVE_BIT if gifts else None, gifts
        cave = int(memory[at.CAVES + room]) >> 2
        if cave < _FIRST_CAVE or memory[at.CAVE_EXIT_Y + room] >> 6 == _SECOND_QUEST_ONLY:
            return None, ()
        wares = []
        for shelf in range(3 * (cave - _FIRST_CAVE), 3 * (cave - _FIRST_CAVE + 1)):
            prize, price = int(memory[at.CAVE_WARES + shelf]) & 0x3F, int(memory[at.CAVE_PRICES + shelf])
            if prize == _RUPEE and cave >= _FIRST_MONEY_CAVE:  # elsewhere a rupee marks a wager or a hint
                wares.append(Ware(PRIZES[prize]._replace(amount=price), 0))
            elif prize != _RUPEE and prize < len(PRIZES):
                wares.append(Ware(PRIZES[prize], price, _HEARTS_FOR_CAVE.get(cave, 0), cave == _POTION_SHOP))
        return room | CAVE_BIT, tuple(wares)
