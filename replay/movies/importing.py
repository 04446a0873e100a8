"""Plays a movie on stable-retro, and turns it into a trace's rows."""

import logging
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path

from data.batches import concatenate_rows, ended
from data.errors import InputError
from data.rows import Rows, TraceInfo
from replay.console.local import LocalEngine
from replay.env.environment import Environment
from replay.movies.bk2 import parse_bk2
from replay.movies.cutting import Cutter
from replay.movies.fm2 import parse_fm2
from replay.movies.movie import MAX_MOVIE_BYTES, Command, Movie, too_long, unzip
from replay.movies.states import State, after_reset, fields, same_layout
from replay.zelda.games import Game, load_game, practice_game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import can_act
from replay.zelda.tasks.scenario import Goal, Scenario

MOVIE_SCENARIO = "movie"
_NEVER = 2**31 - 1
_FREE_PLAY = Scenario(goal=Goal(item="triforce"), max_steps=_NEVER, stuck_steps=_NEVER)
# The title, the file menu, the continue menu, saving, naming, erasing and the ending.
_MODES_OUTSIDE_PLAY = (0, 1, 8, 0x0D, 0x0E, 0x0F, 0x13)
_STEPS_PER_PIECE = 256
_ZIP = b"PK"


def read_movie(path: Path) -> Movie:
    """A .bk2, an .fm2 or an .fm3, told apart by what it holds. It may be alone in a zip."""
    if not path.is_file():
        raise InputError(f"There is no movie file at {path}. Name a .bk2, an .fm2 or an .fm3.")
    if path.stat().st_size > MAX_MOVIE_BYTES:
        raise too_long(path)
    data = path.read_bytes()
    if data.startswith(_ZIP) and (inside := unzip(data, path, _is_a_movie)):
        if len(inside) > 1:
            raise InputError(f"{path} holds {len(inside)} movies. Unzip it, and name one.")
        (data,) = inside.values()
    return parse_bk2(data, path) if data.startswith(_ZIP) else parse_fm2(data, path)


def _is_a_movie(name: str) -> bool:
    """macOS puts a hidden file beside each one that it zips."""
    return name.lower().endswith((".bk2", ".fm2", ".fm3")) and not name.rpartition("/")[2].startswith("._")


def game_for(movie: Movie, rom: Path | None = None) -> Game:
    """The practice cartridge if the movie is of that, or else the user's ROM. It says so if they may not match."""
    game = practice_game() if movie.is_for(practice_game()) else load_game(rom)
    loaded = "the practice cartridge" if game.name == "practice" else f"your dump of Zelda (SHA-1 {game.sha1})"
    other = f"is for another ROM, which it calls {movie.rom_name[:100]!r}"
    if (matches := movie.is_for(game)) is False and (game.name == "practice" or movie.needs_its_rom):
        raise InputError(f"{movie.path} {other}, and not for {loaded}. Pass --rom with the one that it was made on.")
    if not matches:
        doubt = "does not show which ROM it is for" if matches is None else other
        logging.getLogger("triforce").info(f"{movie.path} {doubt}. On {loaded}, it may drift.")
    return game


def movie_info(movie: Movie, game: Game) -> TraceInfo:
    name = movie.path.name.encode(errors="replace").decode()
    return TraceInfo(
        game=game.name,
        rom_sha1=game.sha1,
        scenario_name=MOVIE_SCENARIO,
        scenario={},
        policy=name,
        seed=0,
        guidance="none",
    )


def movie_rows(movie: Movie, game: Game, on_progress: Callable[[int], None] = lambda frames: None) -> Generator[Rows]:
    """The movie's episodes, in pieces. One lasts until Link dies, wins a Triforce piece or leaves play."""
    with closing(LocalEngine(game.rom)) as engine:
        just_powered = engine.snapshot()
        (shard,) = Environment(game, _FREE_PLAY, engine=engine).shards
        projector = _Projector(movie, engine, just_powered)
        cutter = Cutter(shard, projector.buttons, projector.play_frame)
        status, episode = shard.status[0], 0
        while projector.skip_to_play():
            shard.begin(0, episode, here=True)
            rows = shard.take_rows()  # held back, since only a later step shows that an episode goes on
            with suppress(_LeftPlay):
                while not (status["ending"] or projector.is_over):
                    cutter.step()
                    if status["step"] % _STEPS_PER_PIECE == 0:
                        on_progress(projector.position)
                        yield rows
                        rows = shard.take_rows()
            if status["step"]:
                episode += 1
                yield ended(concatenate_rows([rows, shard.take_rows()]))
    if not episode:
        raise InputError(
            f"{movie.path} never reaches play: in its {len(movie.frames):,} frames Link takes no step. "
            "If it gets past the menus in its own emulator, then it drifts there on this one, and cannot be imported."
        )


class _LeftPlay(Exception):
    """The step under way led to a menu or a reset, where RAM means something else."""


class _Projector:
    """Runs a movie's frames in turn, and after its last, frames with nothing held."""

    def __init__(self, movie: Movie, engine: LocalEngine, just_powered: State) -> None:
        if movie.state is not None and not same_layout(movie.state, just_powered):
            raise InputError(f"{movie.path} holds a save state that is damaged, or from another emulator or game.")
        self._frames, self._engine, self._just_powered = movie.frames, engine, just_powered
        self._rebooting = False  # RAM outlives a reset by some frames, and still looks like play
        engine.restore(0, just_powered if movie.state is None else movie.state)
        self.position = 1 if movie.state is None else 0  # stable-retro runs a frame as it powers on
        if movie.state is not None:
            with suppress(_LeftPlay):
                self.play_frame(0)

    @property
    def is_over(self) -> bool:
        return self.position >= len(self._frames)

    def buttons(self) -> int:
        return 0 if self.is_over else int(self._frames[self.position, 1])

    def play_frame(self, buttons: int) -> None:
        engine = self._engine
        commands, _, second_pad = (0, 0, 0) if self.is_over else self._frames[self.position].tolist()
        self.position += 1
        if commands & Command.POWER.value:
            state = self._just_powered.copy()
            fields(state)["WRAM"][:] = fields(engine.snapshot())["WRAM"]  # the battery keeps it
            engine.restore(0, state)
            raise _LeftPlay
        if commands & Command.RESET.value:
            engine.restore(0, after_reset(engine.snapshot()))
            self._rebooting = True
        engine.emulator.hold_second_pad(second_pad)
        engine.frame(buttons)
        in_menu = engine.memory[0, at.MODE] in _MODES_OUTSIDE_PLAY
        if in_menu or self._rebooting:
            self._rebooting = not in_menu
            raise _LeftPlay

    def skip_to_play(self) -> bool:
        """Run on until Link can act. False if the movie ends first."""
        while not self.is_over and (self._rebooting or not can_act(self._engine.memory[0])):
            with suppress(_LeftPlay):
                self.play_frame(self.buttons())
        return not self.is_over
