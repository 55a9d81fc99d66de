"""MP4 and WebM, through PyAV, in the forms that browsers play.

Samples are 4:2:0 in limited range, by the BT.709 matrix, and are tagged so: a player left to
guess picks its matrix by the picture's size, and shifts the colours.
"""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metaballs.data.frames import Frame
from metaballs.extras import require
from metaballs.io.animations.deltas import Job

_BT709, _LIMITED, _SRGB = 1, 1, 13
_USUAL_QUALITY = 90
_THREADS = 4
"""The encoder's own. Its output depends on their count, so that is the same everywhere."""


class Codec(NamedTuple):
    container: str
    encoder: str
    multiple: int
    """Both sides must be a multiple of this."""
    crf: tuple[int, int]
    """The encoder's rate factor at qualities 0 and 100."""
    container_options: dict[str, str]
    options: dict[str, str]

    def write(self, frames: Iterable[Frame], path: Path, job: Job) -> None:
        av = require("av", "video", "writing video")
        layout = "yuv420p" if job.opaque else "yuva420p"
        rate = Fraction(job.fps).limit_denominator(1001)
        flags = av.video.reformatter.Interpolation
        exactly = flags.BILINEAR | flags.ACCURATE_RND

        def convert(frame: Frame) -> Any:
            pixels = frame.expanded().pixels
            right, below = (-side % self.multiple for side in frame.size)
            if right or below:
                pixels = np.pad(pixels, ((0, below), (0, right), (0, 0)), "edge")
            return av.VideoFrame.from_numpy_buffer(pixels, "rgba").reformat(
                format=layout,
                dst_colorspace="ITU709",
                dst_color_range=_LIMITED,
                interpolation=exactly,
            )

        with av.open(path, "w", self.container, container_options=self.container_options) as file:
            crf = round(np.interp(job.quality or _USUAL_QUALITY, (0, 100), self.crf))
            stream = file.add_stream(self.encoder, rate, {**self.options, "crf": str(crf)})
            codec = stream.codec_context
            codec.pix_fmt, codec.thread_type, codec.thread_count = layout, "AUTO", _THREADS
            codec.colorspace = codec.color_primaries = _BT709
            codec.color_range, codec.color_trc = _LIMITED, _SRGB
            for number, picture in enumerate(job.map(convert, frames)):
                if number == 0:
                    codec.width, codec.height = picture.width, picture.height
                picture.pts, picture.time_base = number, 1 / rate
                file.mux(stream.encode(picture))
            file.mux(stream.encode())


_QUICK_VP9 = {"b": "0", "deadline": "realtime", "cpu-used": "7", "row-mt": "1"}
_NO_RANDOM_IDS = {"fflags": "+bitexact"}
MP4 = Codec("mp4", "libx264", 2, (51, 13), {"movflags": "+faststart"}, {"preset": "veryfast"})
WEBM = Codec("webm", "libvpx-vp9", 1, (63, 17), _NO_RANDOM_IDS, _QUICK_VP9)
