"""Animation files as a player shows them, decoded by Pillow or by FFmpeg."""

import av
import numpy as np
from PIL import Image, ImageSequence


def by_pillow(path):
    """RGBA frames, and each one's milliseconds."""
    frames, durations = [], []
    with Image.open(path) as image:
        for frame in ImageSequence.Iterator(image):
            frames.append(np.array(frame.convert("RGBA")))
            durations.append(frame.info.get("duration"))
    return np.array(frames), durations


def by_ffmpeg(path):
    with av.open(path) as file:
        stream = file.streams.video[0]
        codec = stream.codec_context
        if codec.name == "vp9":  # FFmpeg's own decoder ignores alpha.
            codec = av.CodecContext.create("libvpx-vp9", "r")
        frames = [frame for packet in file.demux(stream) for frame in codec.decode(packet)]
        return np.array([frame.to_ndarray(format="rgba") for frame in frames])


def played(path):
    if "{}" in path.name:
        stills = sorted(path.parent.glob(path.name.replace("{}", "*")), key=lambda p: int(p.stem))
        return np.concatenate([by_pillow(still)[0] for still in stills])
    return by_ffmpeg(path) if path.suffix in (".mp4", ".webm") else by_pillow(path)[0]


def seen(frames):
    """With the colour of transparent pixels, which nobody sees, set to zero."""
    frames = np.asarray(frames)
    return frames * (frames[..., 3:] > 0)


def sliding_square(count, size=(64, 48), behind=(0, 0, 0, 0)):
    width, height = size
    frames = np.full((count, height, width, 4), behind, np.uint8)
    for number, frame in enumerate(frames):
        left = 3 * number % (width - 16)
        frame[11:27, left : left + 16] = 230, 60, 40, 255
    return frames
