from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from replay.transitions import Transitions, Weapon
from replay.zelda.actions import Kind, Objective
from rewards.terms.equipment import inventory_changed
from rewards.terms.term import Values, term

Per = Literal["step", "enemy", "hit-point", "kill"]


def _dealt(steps: Transitions, per: Per, *weapons: Weapon) -> Values:
    by_weapon = steps.hit_points if per == "hit-point" else steps.kills if per == "kill" else steps.hits
    counts = by_weapon[:, [weapon.value for weapon in weapons]].sum(axis=1)
    return counts > 0 if per == "step" else counts


def _in_overworld_cave(steps: Transitions) -> Values:
    """A dungeon's cellar has real enemies."""
    return steps.in_cave & (steps.level == 0)


def _hit(steps: Transitions) -> Values:
    return steps.hit


def _fruitless_swing(steps: Transitions) -> Values:
    return steps.is_swing & ~(steps.hit | steps.captured)


@term("combat", when=_hit)
def reward_hit(steps: Transitions, per: Per = "step") -> Values:
    """Any weapon but a beam or a bomb hurt an enemy."""
    return _dealt(steps, per, Weapon.SWORD, Weapon.ITEM) * ~(steps.hit_near_wallmaster | _in_overworld_cave(steps))


@term("combat", when=_hit)
def reward_beam_hit(steps: Transitions, per: Per = "step") -> Values:
    """A sword beam hurt an enemy."""
    return _dealt(steps, per, Weapon.BEAM) * ~steps.hit_near_wallmaster


@term("combat", when=_fruitless_swing)
def penalty_attack_miss(steps: Transitions, reach: float = 28) -> Values:
    """A swing with no enemy ahead, or too far without beams."""
    aimed = (steps.nearest_ahead <= reach) | (steps.beam_ready & (steps.nearest_ahead < np.inf))
    return (steps.enemies > 0) & ~aimed


@term("combat", when=_fruitless_swing)
def penalty_attack_no_enemies(steps: Transitions) -> Values:
    """A swing in an empty room."""
    return steps.enemies == 0


@term("combat", when=_hit)
def penalty_attack_cave(steps: Transitions) -> Values:
    """A hit in an overworld cave."""
    return _dealt(steps, "step", Weapon.SWORD, Weapon.ITEM) & _in_overworld_cave(steps)


@term("combat")
def reward_block_projectile(steps: Transitions) -> Values:
    """The shield began to block, on a move."""
    return steps.is_move & steps.blocked


@term("combat", when=inventory_changed)
def penalty_bomb_miss(steps: Transitions) -> Values:
    """A bomb was used, whether it hits or not."""
    return steps.gained("bombs") < 0


@term("combat", when=inventory_changed)
def penalty_scarce_bomb(steps: Transitions) -> Values:
    """A bomb was used in a fight, divided by how many Link had."""
    in_a_fight = steps.objective_before == Objective.ENEMIES.value
    return ((steps.gained("bombs") < 0) & in_a_fight) / np.maximum(steps.held_before("bombs"), 1)


@term("combat")
def penalty_used_item(steps: Transitions) -> Values:
    """A tool other than a bomb was used, whether it helped or not."""
    return steps.kind == Kind.ITEM.value


@term("combat", when=_hit)
def reward_bomb_hit(steps: Transitions, per: Per = "enemy", at_most: Annotated[float, Meta(gt=0)] = 99) -> Values:
    """A bomb hurt enemies."""
    return np.minimum(_dealt(steps, per, Weapon.BOMB), at_most)
