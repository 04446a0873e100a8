"""What Link could do in a room from where he came in: the ways out, and the things to take. Each says what it needs."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.rows import GRID_COLUMNS, NO_DISTANCE
from replay.zelda.actions import DIRECTION_BITS, NO_TOOL, Direction, Objective, Tool
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import BOSSES
from replay.zelda.ram.prizes import Prize
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, Type
from replay.zelda.world.atlas import Atlas, Room
from replay.zelda.world.obstacles import (
    BLOCK_OPENS_SHUTTERS,
    Deed,
    beyond_edge,
    has_loose_block,
    mark_stands,
    next_deed,
    square_point,
)
from replay.zelda.world.rooms import (
    BOMBABLE,
    EDGES,
    GRID_TOP,
    OPEN_DOOR,
    OPENING,
    ROOMS,
    SHUTTER,
    STAIRS,
    WALL,
    doorstep,
    is_floor,
    is_locked,
    next_door,
)
from replay.zelda.world.wavefront import distances_from, fill_wavefront

# Rough times in frames, for choosing between routes.
_TILE, _SCROLL_OUTDOORS, _SCROLL_INDOORS, _STAIRS, _CAVE = 5.5, 100, 170, 150, 350
_PER_ENEMY, _PAST_ENEMY, _BOSS, _TOOL, _PUSH, _MAZE = 90, 8, 400, 160, 80, 750
SERVED: Final = -1  # in place of a point: a cave's wares vanish once one is taken, until Link comes in again
_LADDERS: Final = (48, 192)  # the X of a cellar's
_GATEKEEPER: Final = 0x4B  # who wants the whole Triforce
_PAYMENT: Final = 6  # a trigger


class Need(NamedTuple):
    """So many of an item, or that grade. With `once`, they are spent, unless that was already done."""

    item: str
    amount: int = 1
    once: tuple[str | int, ...] | None = None


class Passage(NamedTuple):
    """A way out or, if it has no place, something to do here."""

    frames: float
    needs: tuple[Need, ...] = ()
    place: int | None = None
    point: int = 0  # where Link arrives; in a cellar, by which ladder
    lane: int | None = None
    statue: tuple[int, int] | None = None
    objective: str = ""
    prize: Prize | None = None
    price: int = 0

    def after(self, first: Passage) -> Passage:
        return self._replace(frames=first.frames + self.frames, needs=first.needs + self.needs)

    def as_spare(self) -> Passage:
        """A purchase out of whatever has dropped, so that no account counts its price or its prize."""
        assert self.prize
        return self._replace(objective=f"buy spare {self.prize.name}", prize=self.prize._replace(amount=0), price=0)


@lru_cache(1 << 13)
def passages(atlas: Atlas, place: int, point: int) -> tuple[Passage, ...]:
    if place & CAVE_BIT:
        return tuple(_in_cellar(atlas, place, point) if place >> LEVEL_SHIFT else _in_cave(atlas, place, point))
    if (room := atlas.room(place)) is None:
        return ()
    found: dict[object, Passage] = {}
    on_foot = room.walk(ladder=False, raft=False)
    for aid in "", "ladder", "raft":  # an aid is needed only for what cannot be done without
        walk = room.walk(aid == "ladder", aid == "raft")
        if aid and np.array_equal(walk, on_foot):
            continue
        for passage in _Survey(atlas, room, walk, point).passages():
            aided = passage._replace(needs=(Need(aid), *passage.needs)) if aid else passage
            found.setdefault((passage.place, passage.point, passage.objective), aided)
    return tuple(found.values())


def _in_cave(atlas: Atlas, place: int, point: int) -> Iterator[Passage]:
    if (room := atlas.room(place)) is None:
        return
    yield Passage(_STAIRS, place=room.place, point=room.landing)
    for prize, price, hearts, needs_letter in room.wares if point != SERVED else ():
        needs = (*[Need("heart-container", hearts)] * bool(hearts), *[Need("letter")] * needs_letter)
        objective = f"buy {prize.name}" if price else "item" if len(room.wares) == 1 else f"take {prize.name}"
        yield Passage(_CAVE, needs, objective=objective, prize=prize, price=price)


def _in_cellar(atlas: Atlas, place: int, ladder: int) -> Iterator[Passage]:
    if (cellar := atlas.cellar(place)) is None:
        return
    if cellar.item:
        yield Passage(2 * _CAVE, objective="item", prize=cellar.item)
    for end in (0,) if cellar.item else (0, 1):
        above = place >> LEVEL_SHIFT << LEVEL_SHIFT | cellar.ends[end]
        lane = None if cellar.item else _LADDERS[end]
        yield Passage(_STAIRS + _CAVE * (end != ladder), place=above, point=cellar.landing, lane=lane)


def fight(room: Room) -> Passage:
    """Clearing it."""
    kinds = set(room.enemies)
    needs = [Need("sword")] * bool(kinds)
    for index, kind in enumerate(room.enemies):
        once = ("fight", room.place, index)
        if kind in (Type.DODONGO, Type.DODONGO_OF_THREE):
            needs.append(Need("bombs", 2, once))
        elif kind in (Type.RED_GOHMA, Type.BLUE_GOHMA, Type.GANON):
            shots = 6 if kind == Type.BLUE_GOHMA else 2  # twice the least
            needs += [Need("bow"), Need("arrows", 1 + (kind == Type.GANON)), Need("rupees", shots, once)]
        elif kind in (Type.DIGDOGGER, Type.LONE_DIGDOGGER):
            needs.append(Need("whistle"))
    frames = _BOSS * len(kinds & BOSSES) + _PER_ENEMY * len(room.enemies)
    return Passage(frames, tuple(needs), objective="boss" if kinds & BOSSES else "enemies")


class _Survey:
    """One room, from one point, with one walk mask."""

    def __init__(self, atlas: Atlas, room: Room, walk: NDArray[np.uint8], point: int) -> None:
        self._atlas, self._room, self._walk, self._point = atlas, room, walk, point
        self._level = room.place >> LEVEL_SHIFT
        self._tiles = distances_from(walk, point)

    def passages(self) -> Iterator[Passage]:
        ways = [*(self._doors() if self._level else self._edges()), *self._stairs()]
        past = Passage(_PAST_ENEMY * len(self._room.enemies))
        yield from (way.after(past) for way in ways)
        yield from self._item()
        yield fight(self._room)
        if Type.ZELDA in self._room.memory[at.TYPE + 1 : at.TYPE + at.SECRET_SLOT]:
            yield Passage(_BOSS, (Need("sword"),), objective="zelda")

    def _walk_to(self, points: NDArray[np.intp] | list[int]) -> Passage | None:
        tiles = self._tiles[points]
        return Passage(_TILE * int(tiles[tiles != NO_DISTANCE].min())) if (tiles != NO_DISTANCE).any() else None

    def _do(self, deed: Deed) -> Passage | None:
        marked = self._walk.copy()
        mark_stands(self._room.memory, marked, deed)
        return self._walk_to(np.flatnonzero(marked & OPENING))

    def _push_block(self) -> Passage | None:
        x, y = self._room.memory[[at.X + at.SECRET_SLOT, at.Y + at.SECRET_SLOT]].tolist()
        there = self._do(Deed(Objective.PUSH.value, NO_TOOL, square_point((x, y))))
        return there and Passage(_PUSH).after(there).after(fight(self._room))

    def _doors(self) -> Iterator[Passage]:
        room, atlas = self._room, self._atlas
        for side, kind in enumerate(room.doors):
            beyond, there = next_door(room.place, side), self._walk_to([doorstep(side)])
            if room.place == atlas.entrances[self._level] and side == Direction.S:
                yield from [self._way_out().after(there)] if there else []
            elif there and beyond is not None and kind != WALL and (opened := self._open(side, kind, beyond)):
                yield Passage(_SCROLL_INDOORS, place=beyond, point=doorstep(side ^ 1)).after(there).after(opened)

    def _way_out(self) -> Passage:
        outside = self._atlas.room(self._atlas.door_rooms[self._level])
        assert outside
        return Passage(_STAIRS, place=outside.place, point=outside.landing)

    def _open(self, side: int, kind: int, beyond: int) -> Passage | None:
        room, once = self._room, ("door", min(self._room.place, beyond), max(self._room.place, beyond))
        people = room.memory[at.TYPE + 1 : at.TYPE + at.SECRET_SLOT]
        fed = (Need("food", 1, ("fed",)),) if side == Direction.N and Type.HUNGRY_GORIYA in people else ()
        if kind == BOMBABLE:
            return Passage(_TOOL, (*fed, Need("bombs", 1, once)))
        if is_locked(kind):
            return Passage(0, (*fed, Need("keys", 1, once)))
        if kind != SHUTTER:
            return Passage(0 if kind == OPEN_DOOR else _PUSH, fed)
        if room.trigger == BLOCK_OPENS_SHUTTERS:
            return self._push_block()
        if self._level == 9 and _GATEKEEPER in people:
            return Passage(0, (Need("triforce", 8),))
        return fight(room) if room.trigger not in (0, _PAYMENT) else None

    def _edges(self) -> Iterator[Passage]:
        place = self._room.place
        for side, edge in enumerate(EDGES):
            beyond, in_maze = beyond_edge(place, side, self._atlas.game.is_whole)
            is_open = (self._walk[edge] & DIRECTION_BITS[side] != 0) & (self._tiles[edge] != NO_DISTANCE)
            if beyond is None or not is_open.any() or (other := self._atlas.room(beyond)) is None:
                continue
            for in_a_gap, run in groupby(range(len(edge)), is_open.__getitem__):
                lanes = list(run)
                if in_a_gap and (there := self._walk_to(edge[lanes])):
                    arrivals = EDGES[side ^ 1].tolist()
                    firm = [
                        lane for lane in lanes if is_floor(other.memory, *divmod(arrivals[lane], GRID_COLUMNS)[::-1])
                    ]
                    lane = (firm or lanes)[len(firm or lanes) // 2]
                    pixel = 8 * lane + GRID_TOP * (side > Direction.S)
                    yield Passage(
                        _SCROLL_OUTDOORS + _MAZE * in_maze, place=beyond, point=arrivals[lane], lane=pixel
                    ).after(there)

    def _stairs(self) -> Iterator[Passage]:
        room, ladder = self._room, 0
        if room.below is None:
            return
        there = self._walk_to(np.flatnonzero(self._walk & STAIRS))
        if self._level:
            cellar = self._atlas.cellar(room.below)
            ladder = cellar.ends.index(room.place % ROOMS) if cellar else 0
            if has_loose_block(room.memory) and room.trigger != BLOCK_OPENS_SHUTTERS:
                there = self._push_block()
        elif not there:
            there = self._uncover(Objective.STAIRS)
        if there:
            point = ladder if room.below & CAVE_BIT else doorstep(Direction.S.value)
            yield Passage(_STAIRS, place=room.below, point=point, statue=there.statue).after(there)

    def _uncover(self, objective: Objective) -> Passage | None:
        room = self._room
        statue = square_point(room.statue)
        deed = next_deed(room.memory, np.zeros(4, np.uint8), Deed(objective.value, NO_TOOL, statue))
        if deed.objective == objective or (there := self._do(deed)) is None:
            return None
        needs: tuple[Need, ...] = ()
        if deed.tool != NO_TOOL:
            needs = (
                Need(Tool(deed.tool).name.lower(), 1, ("secret", room.place) if deed.tool == Tool.BOMBS else None),
            )
        elif room.memory[at.TYPE + at.SECRET_SLOT] == Type.LOOSE_ROCK:
            needs = (Need("power_bracelet"),)
        return Passage(_TOOL, needs, statue=room.statue if deed.target == statue else None).after(there)

    def _item(self) -> Iterator[Passage]:
        room = self._room
        if room.item is None:
            return
        if room.item_is_hidden and not self._level:
            there = self._uncover(Objective.ITEM)
        else:
            distances = np.empty_like(self._tiles)
            fill_wavefront(room.memory, self._walk, Objective.ITEM.value, distances)
            tiles = int(distances[self._point])
            there = None if tiles == NO_DISTANCE else Passage(_TILE * tiles)
            there = there.after(fight(room)) if there and room.item_is_hidden else there
        if there:
            carried = self._way_out() if room.item.name == "triforce" else Passage(0)
            yield carried._replace(objective="item", prize=room.item, statue=there.statue).after(there)
