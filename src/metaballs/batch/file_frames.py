"""The frames of a simulation on disk, and the settings that they must share so as not to flicker.

They are numbered files, or the frames of one file. A frame is small and can be pickled.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from metaballs.data.particles import Particles
from metaballs.field.field import Field
from metaballs.io.output import PathLike
from metaballs.io.patterns import Pattern, is_pattern, require_one_file
from metaballs.io.readers.formats import ParticleFile, particle_format
from metaballs.io.readers.source import Reading
from metaballs.io.readers.topologies import forget_topology
from metaballs.io.stamps import stamp
from metaballs.messages import collected_notes
from metaballs.sources.coloring import joined
from metaballs.sources.recipes import BallRecipe, in_space

_SAMPLED = 8
"""How many frames have a say in a scale of colours."""


@lru_cache(maxsize=1)
def _opened(path: Path, reading: Reading, _stamps: tuple[str, ...]) -> ParticleFile:
    """A file of many frames is opened once. The stamps are only a key, so a change is seen."""
    return ParticleFile(path, reading)


def _topologies(recipe: BallRecipe) -> tuple[Path, ...]:
    return () if recipe.topology is None else (Path(recipe.topology),)


def _open(path: Path, recipe: BallRecipe) -> ParticleFile:
    stamps = tuple(map(stamp, (path, *_topologies(recipe))))
    return _opened(path, cast(Hashable, recipe.reading()), stamps)


def forget_file() -> None:
    _opened.cache_clear()
    forget_topology()


class FileFrame(NamedTuple):
    path: Path
    place: int | None = None
    """Which of the file's own frames, where one file holds them all."""
    topologies: tuple[Path, ...] = ()
    lead: Path | None = None
    """The first of the numbered files, where they are aligned on it."""

    def __str__(self) -> str:
        return ("" if self.place is None else f"frame {self.place} of ") + repr(str(self.path))

    def fingerprint(self) -> str:
        """Text that changes whenever its particles may have."""
        paths = filter(None, (self.path, *self.topologies, self.lead))
        return " ".join([self.path.name, str(self.place), *map(stamp, paths)])

    def read(self, recipe: BallRecipe) -> Particles:
        if self.place is None:
            lead = None if self.lead is None else _open(self.lead, recipe)
            return ParticleFile(self.path, recipe.reading(), lead)[recipe.frame or 0]
        return _open(self.path, recipe)[self.place]

    def field(self, recipe: BallRecipe, attributes: bool) -> Field:
        return recipe.field(in_space(self.read(recipe)), attributes=attributes)

    def peek(self, recipe: BallRecipe) -> Particles:
        """`read`, with the notes left for when the frame's turn comes."""
        with collected_notes():
            return self.read(recipe)

    def size(self) -> int:
        with suppress(OSError):
            return self.path.stat().st_size
        return 0


def frame_count(path: PathLike, recipe: BallRecipe) -> int:
    """Of one file, which is then kept open for its frames to be read."""
    require_one_file(path)
    if (count := len(_open(Path(path), recipe))) == 1:
        forget_file()
    return count


def frames_in(source: PathLike, recipe: BallRecipe) -> dict[str, FileFrame]:
    """By their digits, in numeric order."""
    topologies = _topologies(recipe)
    if is_pattern(source):
        particle_format(source)
        paths = Pattern(source).frames()
        lead = next(iter(paths.values())) if recipe.align else None
        return {digits: FileFrame(path, None, topologies, lead) for digits, path in paths.items()}
    if (count := frame_count(source, recipe)) == 1:
        raise ValueError(
            f"{str(source)!r} holds one frame; put {{}} in its name for the frame number,"
            ' as in "frame_{}.vtk"'
        )
    if recipe.frame is not None:
        raise ValueError("frame (--frame) picks one; for a part of a sequence, use first and last")
    return {str(place): FileFrame(Path(source), place, topologies) for place in range(count)}


def typical_first(frames: Sequence[FileFrame], recipe: BallRecipe) -> Iterator[Particles]:
    """Those that can be read, and hold particles. If none can be read, that is the error.

    Small files go last: the first few particles from a nozzle say little about the spacing.
    """
    sizes = {frame.path: frame.size() for frame in frames}
    half, errors = max(sizes.values()) / 2, []
    for frame in sorted(frames, key=lambda frame: max(half - sizes[frame.path], 0)):
        try:
            if len(particles := frame.peek(recipe)):
                yield particles
        except (ValueError, OSError) as error:
            errors.append(error.with_traceback(None))
    if len(errors) == len(frames):
        raise errors[0]


def with_color_range[Settings: BallRecipe](
    frames: Sequence[FileFrame], recipe: Settings
) -> Settings:
    """From frames all along the way, since water that starts at rest has no speed to show."""
    if recipe.color_by is None or recipe.color_range is not None:
        return recipe
    spans = []
    for place in {(len(frames) - 1) * n // (_SAMPLED - 1) for n in range(_SAMPLED)}:
        with suppress(ValueError, OSError):  # The frame says what is wrong when its turn comes.
            if len(particles := frames[place].peek(recipe)):
                spans.append(recipe.color_span(particles))
    return replace(recipe, color_range=joined(spans)) if spans else recipe
