"""Search with no route: spread out from the states with the most marks on the world, until one leaves another."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from random import Random
from threading import Lock
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.env.states import State
from replay.search.archive import Archive, Cell, Entry
from replay.search.bursts import Attempt, Burst, Excursion
from replay.search.habits import Habit, Plan
from replay.search.probing import Aim, Idea, Prober
from replay.transitions import Transitions
from replay.zelda.actions import Direction
from replay.zelda.events.facts import Step
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import CAVE_BIT, ITEMS, LEVEL_SHIFT, Type
from replay.zelda.world.rooms import SHUTTER, STAIRS
from replay.zelda.world.wavefront import hit_points_left

_MEMORY, _STATE_SIZE = 400 << 20, 48 << 10  # bytes. A state takes one more for each step of its episode
_MARKS_KEPT: Final = 3  # states with more than this many fewer than the best are dropped
_LAG: Final = 0.01  # the weight of an idea falls by this for each mark that its state is behind
_ELSEWHERE: Final = 0.02  # and by this outside a dungeon that is under way
_TURNS_KEPT: Final = 3
_TRUST: Final = 0.7  # how often a push that once worked is repeated
_UNTRIED: Final = 0.8  # of a try, given back
_MOST_BURSTS: Final = 3  # of one plan
_WEAR, _HIT_POINT = 30, 100  # of a state's merit: for each try, and in a fight for each hit point left
_KEY_ITEMS: Final = ("sword", "bow", "arrows", "candle", "whistle", "raft", "ladder", "ring", "magic_key")
_BOMBS, _RUPEES, _KEYS = map(ITEMS.index, ("bombs", "rupees", "keys"))
_BONUS: Final = np.array(  # marks, so that no string of small finds can displace a great one
    [12 * (item == "triforce") + 5 * (item in _KEY_ITEMS) for item in ITEMS]
)

Turns = tuple[int, ...]  # the last ways by which Link left a room, only to find himself in it again


class Scene(NamedTuple):
    """A part of a room, as it looks."""

    place: int
    part: int  # its first grid point
    look: int
    turns: Turns


class Notes(NamedTuple):
    turns: Turns
    fight: int  # hit points left


@dataclass(eq=False, slots=True)
class _Lead:
    """An idea, in a scene that was reached with so many marks."""

    marks: int
    scene: Scene
    idea: Idea
    is_barred: bool  # by a shutter
    tries: int = 0
    is_spent: bool = False
    weight: float = 0.0


@dataclass(slots=True)
class _Visit:
    leads: dict[Idea, _Lead] = field(default_factory=dict)
    standing: int = -1
    fight: int = 1 << 30


class Pioneer:
    """A `Strategy`. With each new mark, every exit is taken again. Walls and bushes that gave nothing are not."""

    burst_steps = 24

    def __init__(self, has_menu: bool) -> None:
        self._has_menu, self._archive = has_menu, Archive(_MEMORY // _STATE_SIZE)
        self._marks = 0
        self._focus: int | None = None  # the unfinished dungeon in which the last mark was left
        self._visits: dict[tuple[int, Scene], _Visit] = {}
        self._leads: list[_Lead] = []
        self._ever_tried: dict[tuple[int, int, Idea], float] = defaultdict(float)  # by place, part and idea
        self._cleared: set[int] = set()
        self._pushes: dict[int, Plan] = {}  # by place: what once moved a block there
        self._unfinished: list[Attempt] = []
        self._lock = Lock()

    def go_on_from(self, step: Step, state: State, turns: Turns = ()) -> None:
        ram, views, marks = (
            state.history.ram,
            state.views,
            int(state.status["marks"] + step["inventory"] @ _BONUS),
        )
        if ram is None or marks < self._marks - _MARKS_KEPT:
            return
        if not self._has_menu:
            state.status["keep_bombs"] = 255  # see `review`
        place, held, prober = int(step["place"]), step["inventory"].tolist(), Prober(state, self._has_menu)
        scene, fight = Scene(place, int((prober.tiles >= 0).argmax()), _look(state), turns), int(hit_points_left(ram))
        # A state of a higher standing can do what the others could not.
        standing = int(2.4 * step["health"] / step["max_health"]) + (held[_KEYS] > 0) + 2 * min(held[_BOMBS], 2)
        standing += min(held[_RUPEES] // 20, 5)
        score = 300 * standing + 200 * step["health"] + 60 * held[_BOMBS] + 4 * held[_RUPEES] - 0.3 * step["step"]
        spot = int(step["x"]) >> 5, int(step["y"]) >> 5, fight
        with self._lock:
            if marks > self._marks:
                self._archive.capacity = _MEMORY // (_STATE_SIZE + len(state.trail.actions))
                level = place >> LEVEL_SHIFT
                self._focus = level if level and not int(ram[at.TRIFORCE]) >> level - 1 & 1 else None
                self._move_on(marks)
            if not self._archive.offer(Cell((marks, scene), spot), Entry(state, float(score), Notes(turns, fight))):
                return
            visit = self._visits.setdefault((marks, scene), _Visit())
            if not fight:
                self._cleared.add(place)
            if standing > visit.standing or fight < visit.fight:
                self._refresh(visit, (marks, scene), prober, standing > visit.standing, SHUTTER in views.doors)
                visit.standing, visit.fight = max(standing, visit.standing), min(fight, visit.fight)

    def choose(self, count: int, random: Random) -> list[Attempt]:
        with self._lock:
            attempts, self._unfinished = self._unfinished[: count // 2], self._unfinished[count // 2 :][-count:]
            weights = np.array([lead.weight for lead in self._leads])
            while len(attempts) < count and weights.any():
                total = weights.cumsum()
                lead = self._leads[index := int(np.searchsorted(total, random.random() * total[-1], "right"))]
                lead.tries += 1
                self._ever_tried[(*lead.scene[:2], lead.idea)] += 1
                attempts += self._attempt(lead, random)
                weights[index] = lead.weight = self._weigh(lead)
        return attempts + [Attempt(None, Plan(Habit.WANDER, 0.5))] * (count - len(attempts))

    def review(self, burst: Burst, random: Random) -> None:
        steps = burst.steps
        unusable, moved_on = _was_carried(steps), ~steps.same_room
        if not self._has_menu:  # a wall that a lucky drop had opened would make a route that few episodes can walk
            facing_dodongo = burst.ram[:, at.TYPE + at.FIRST_OBJECT_SLOT] == Type.DODONGO.value
            unusable |= (steps.change[:, _BOMBS] < 0) & (steps.collected[:, _BOMBS] >= 0) & ~facing_dodongo
        for excursion in burst.excursions:
            if not unusable[excursion.rows].any():
                self._review(excursion, steps, excursion.rows[moved_on[excursion.rows]])

    def _review(self, excursion: Excursion, steps: Transitions, exits: NDArray[np.intp]) -> None:
        (start, plan, purpose), rows, stops = excursion
        lead, bursts = purpose or (None, 0)
        if lead and not len(exits) and lead.idea.aim in (Aim.PRY, Aim.BOMB_WALL):
            self._learn(lead, excursion, steps)
        for count, state in stops:
            turns, last = start.notes.turns if start else (), rows[count - 1]
            for row in exits[exits <= last].tolist():
                turns = (*turns, int(steps.direction[row]))[-_TURNS_KEPT:] if steps.came_round[row] else ()
            self.go_on_from(steps.records[last], state, turns)
            is_under_way = count == self.burst_steps and plan.habit == Habit.PRY and steps.moved[rows[-8:]].any()
            if is_under_way and bursts < _MOST_BURSTS and not len(exits):
                with self._lock:
                    self._unfinished.append(Attempt(Entry(state, 0, Notes(turns, 0)), plan, (lead, bursts + 1)))
        if (
            lead
            and lead.idea.aim == Aim.LEAVE
            and len(exits)
            and stops
            and not steps.hurt[rows[rows <= exits[0]]].any()
        ):
            side = lead.idea.which
            lead.is_spent |= side >= len(Direction) or steps.direction[exits[0]] == side
            lead.weight = self._weigh(lead)

    def _learn(self, lead: _Lead, excursion: Excursion, steps: Transitions) -> None:
        """From an attempt that stayed in its room."""
        (start, plan, purpose), rows, stops = excursion
        with self._lock:
            if lead.idea.aim == Aim.BOMB_WALL and not steps.change[rows, _BOMBS].any():  # it never got to try
                self._ever_tried[(*lead.scene[:2], lead.idea)] -= _UNTRIED * (purpose[1] == 1)
            is_push = lead.idea.aim == Aim.PRY and lead.scene.place >> LEVEL_SHIFT
            if is_push and start and stops and _look(stops[-1].state) != lead.scene.look:
                self._pushes[lead.scene.place] = plan
            lead.weight = self._weigh(lead)

    def _attempt(self, lead: _Lead, random: Random) -> list[Attempt]:
        keenness = _HIT_POINT * random.random() * (2 if lead.idea.aim == Aim.FIGHT else 1)
        keenness *= lead.idea.aim == Aim.FIGHT or bool(lead.scene.place >> LEVEL_SHIFT)
        start = self._archive.draw_from(
            (lead.marks, lead.scene), lambda entry: entry.score - _WEAR * entry.tries - keenness * entry.notes.fight
        )
        if start is None:
            lead.is_spent = True
            return []
        known = self._pushes.get(lead.scene.place) if lead.idea.aim == Aim.PRY and random.random() < _TRUST else None
        return [Attempt(start, known or Prober(start.state, self._has_menu).plan(lead.idea, random), (lead, 1))]

    def _refresh(self, visit: _Visit, where: tuple[int, Scene], prober: Prober, wholly: bool, is_barred: bool) -> None:
        for idea in prober.ideas():
            if idea not in visit.leads:
                self._leads.append(visit.leads.setdefault(idea, _Lead(*where, idea, is_barred)))
            lead = visit.leads[idea]
            if wholly or idea.aim == Aim.FIGHT:
                lead.tries, lead.is_spent = 0, False
            lead.weight = self._weigh(lead)

    def _move_on(self, marks: int) -> None:
        self._marks, least = marks, marks - _MARKS_KEPT
        self._archive.forget(lambda region: region[0] < least)
        self._visits = {where: visit for where, visit in self._visits.items() if where[0] >= least}
        self._leads = [lead for lead in self._leads if lead.marks >= least]
        for lead in self._leads:
            lead.weight = self._weigh(lead)

    def _weigh(self, lead: _Lead) -> float:
        aim, place, tries = lead.idea.aim, lead.scene.place, lead.tries
        ever, indoors = self._ever_tried[(*lead.scene[:2], lead.idea)], bool(place >> LEVEL_SHIFT)
        if lead.is_spent:
            weight = 0.0
        elif aim == Aim.LEAVE:
            weight = (
                (3 if indoors else 1) * (0.3 + 3 / (1 + ever)) / (1 + tries / 2) ** 2 * 0.3 ** len(lead.scene.turns)
            )
        elif aim in (Aim.COLLECT, Aim.RESCUE):
            weight = 6 / (1 + tries / 3) ** 2 / (1 + ever / 100)
        elif aim == Aim.FIGHT and indoors and not place & CAVE_BIT:
            is_needed = lead.is_barred or place not in self._cleared or place in self._pushes
            weight = (6 if is_needed else 0.1) / (1 + tries / 12) ** 2 / (1 + ever / 300)
        elif aim == Aim.FIGHT:  # for what they drop
            weight = 0.02 / (1 + tries / 10) ** 2
        elif aim == Aim.SHOP:
            weight = 1 / (1 + tries) ** 3 / (1 + ever / 10)
        elif aim == Aim.PRY and place in self._pushes:
            weight = 3 / (1 + tries / 2) ** 2
        elif aim == Aim.PRY:
            weight = 1.5 / (1 + ever / 16) ** 3 + 0.01 / (1 + tries / 10) if indoors else 0.03 / (1 + ever / 30) ** 2
        else:
            weight = (1.5 if indoors else 0.2) / (1 + ever) ** 3 + 0.003 / (1 + tries) ** 2
        if self._focus not in (None, place >> LEVEL_SHIFT):
            weight *= _ELSEWHERE
        return weight * _LAG ** (self._marks - lead.marks)


def _look(state: State) -> int:
    """Outdoors, only stairs count: each statue that wakes changes the tiles."""
    views = state.views
    indoors = state.status["place"] >> LEVEL_SHIFT
    return zlib.crc32(views.tiles[0].data) if indoors else int(np.count_nonzero(views.walk[0] & STAIRS))


def _was_carried(steps: Transitions) -> NDArray[np.bool_]:
    """By a wallmaster, a whirlwind or a shortcut cave, which no route can hold."""
    outdoors = (steps.place | steps.place_before) >> LEVEL_SHIFT == 0
    return steps.captured | (outdoors & ~np.isin(np.abs(steps.place - steps.place_before), (0, 1, 16, CAVE_BIT)))
