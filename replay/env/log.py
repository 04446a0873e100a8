"""The rows that a shard's steps make, as compiled code appends them."""

from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, copy_bytes, variable
from data.rows import RAM_SIZE, Ragged, Rows
from replay.pad import MAX_FRAMES
from replay.transitions.tracker import ROW
from replay.zelda.ram import addresses as at
from replay.zelda.tasks.referee import STATUS, Views
from replay.zelda.world.rooms import GRID_SIZE

_FROM_STATUS: Final = [name for name in Rows._fields if name in (STATUS.names or ())]


class Log(NamedTuple):
    """Room for so many rows. Pages that are never reached cost no memory."""

    tracked: NDArray[Any]  # ROW
    status: NDArray[Any]
    ram: NDArray[np.uint8]
    walk: NDArray[np.uint8]
    button_offsets: NDArray[np.int32]
    buttons: NDArray[np.uint8]
    write_offsets: NDArray[np.int32]
    writes: NDArray[np.uint8]


def new_log(capacity: int, write_size: int) -> Log:
    return Log(
        tracked=np.empty(capacity, ROW),
        status=np.empty(capacity, STATUS),
        ram=np.empty((capacity, RAM_SIZE), np.uint8),
        walk=np.empty((capacity, GRID_SIZE), np.uint8),
        button_offsets=np.zeros(capacity + 1, np.int32),
        buttons=np.empty(capacity * MAX_FRAMES, np.uint8),
        write_offsets=np.zeros(capacity + 1, np.int32),
        writes=np.empty(capacity * write_size, np.uint8),
    )


def enlarged(log: Log, capacity: int, write_size: int) -> Log:
    larger = new_log(capacity, write_size)
    for name, old in log._asdict().items():
        getattr(larger, name)[: len(old)] = old
    return larger


def logged_rows(log: Log, count: int) -> Rows:
    status = log.status[:count]
    return Rows(
        ram=log.ram[:count],
        walk=log.walk[:count],
        doors=log.tracked["doors"][:count].copy(),
        buttons=Ragged(log.button_offsets[: count + 1], log.buttons[: log.button_offsets[count]]),
        writes=Ragged(log.write_offsets[: count + 1], log.writes[: log.write_offsets[count]]),
        **{name: status[name].copy() for name in _FROM_STATUS},
    )


@compiled
def append_row(
    log: Log, row: int, memory: NDArray[np.uint8], views: Views, env: int, buttons: NDArray[np.uint8]
) -> None:
    status, tracked = views.status[env], log.tracked[row]
    log.status[row] = status
    tracked.env_index, tracked.frames, tracked.episode, tracked.step = env, len(buttons), status.episode, status.step
    tracked.action, tracked.ending, tracked.leg, tracked.found = status.action, status.ending, status.leg, status.found
    tracked.objective, tracked.on_route = status.objective, status.on_route
    tracked.distance, tracked.distance_on_old_map = status.distance, status.distance_on_old_map
    copy_bytes(memory, log.ram[row], variable(RAM_SIZE))
    log.ram[row, at.UNPUBLISHED_START : at.UNPUBLISHED_END] = 0
    copy_bytes(views.walk[env], log.walk[row], variable(GRID_SIZE))
    for side in range(4):
        tracked.doors[side] = views.doors[env, side]
    copy_bytes(buttons, log.buttons[log.button_offsets[row] :], len(buttons))
    log.button_offsets[row + 1] = log.button_offsets[row] + len(buttons)
    copy_bytes(views.writes[env], log.writes[log.write_offsets[row] :], variable(status["write_size"]))
    log.write_offsets[row + 1] = log.write_offsets[row] + status["write_size"]
