"""Writes an episode's frames, with their rewards, as a GIF or an MP4."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from data.extras import import_extra
from replay.movies.reenactment import Reenactment
from rewards.scoring.receipts import Receipts
from triforce_cli.pictures.overlay import SIZE, Overlay, Pixels

FRAME_RATE = 60
# Odd, since some sprites show only on every other frame. GIF counts hundredths of a second, and 3 frames are 5.
GIF_STRIDE = 3
_HELD_FRAMES = 2 * FRAME_RATE
_UNCHANGED = 255
_GIF_FRAME = {"transparency": _UNCHANGED, "disposal": 1, "duration": 1000 * GIF_STRIDE // FRAME_RATE}  # 1: draw over


def write_gif(path: Path, pictures: Iterable[Pixels], overlay: Overlay) -> None:
    """Pillow's `save_all` holds every frame in memory, so this has it encode them one by one."""
    with path.open("wb") as file:
        file.write(_gif_header(overlay))
        shown = np.full(SIZE[::-1], _UNCHANGED, np.uint8)
        for picture in pictures:
            changed = picture != shown
            left, top, right, bottom = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
            area = np.s_[top:bottom, left:right]
            patch = Image.fromarray(np.where(changed[area], picture[area], _UNCHANGED))
            file.writelines(GifImagePlugin.getdata(patch, (left, top), **_GIF_FRAME))
            shown[area] = picture[area]
        file.write(b";")
        file.seek(0)
        file.write(_gif_header(overlay))  # only now is the palette complete


def _gif_header(overlay: Overlay) -> bytes:
    blank = Image.new("P", SIZE)
    blank.putpalette(overlay.palette.tobytes())
    return b"".join(GifImagePlugin.getheader(blank, info={"loop": 0, "optimize": False})[0])


def write_mp4(path: Path, pictures: Iterable[Pixels], overlay: Overlay) -> None:
    """imageio-ffmpeg's own writer ignores how ffmpeg ends, and would pass off half a video as whole."""
    ffmpeg = import_extra("imageio_ffmpeg", extra="video", purpose="An MP4").get_ffmpeg_exe()
    source = f"-v fatal -f rawvideo -pix_fmt pal8 -s {SIZE[0]}x{SIZE[1]} -r {FRAME_RATE} -i -"
    target = "-c:v libx264 -preset superfast -crf 20 -pix_fmt yuv420p -movflags +faststart"
    command = [ffmpeg, *source.split(), *target.split(), path.absolute()]
    encoder = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)  # Ctrl-C is ours to handle
    with suppress(BrokenPipeError), encoder:
        assert encoder.stdin
        for picture in pictures:
            palette = np.pad(overlay.palette[:, ::-1], ((0, 0), (0, 1)))  # as BGRA
            encoder.stdin.write(picture.tobytes() + palette.tobytes())
    if encoder.wait():
        raise OSError(f"ffmpeg could not finish the video in {path.parent}. Check that there is room on that disk.")


def episode_pictures(
    reenactment: Reenactment, overlay: Overlay, receipts: Sequence[Receipts], steps: range, stride: int
) -> Iterator[Pixels]:
    """Every `stride`th frame of these steps. A step's reward shows once it is over, so the last frame is held."""

    def pay_up_to(step: int) -> None:
        for row in range(overlay.step, step):
            overlay.pay([each[row] for each in receipts])

    for frame, step in enumerate(reenactment.frames(steps[-1])):
        if step in steps and frame % stride == 0:
            pay_up_to(step - 1)
            yield overlay.draw(reenactment.screen())
    pay_up_to(steps[-1])
    yield from [overlay.draw(reenactment.screen())] * (_HELD_FRAMES // stride)
