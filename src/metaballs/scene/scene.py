"""The public `Scene`: one that can be loaded, saved and shown in a notebook."""

from typing import Any, Self

from metaballs import checks
from metaballs.io.output import PathLike
from metaballs.rendering.camera import Camera
from metaballs.scene.base import SceneBase
from metaballs.scene.recordings import Recording
from metaballs.sources.recipes import BallRecipe


class Scene(SceneBase):
    """A scene never changes; `replace` makes a changed copy.

    Args:
        field: The balls. Those whose attribute `"fixed"` is true stay where they are. Or a
            mesh, a `Layer`, or a list of those and of scenes. Or a function from a time to a field
            or to layers, which then needs no motion.
        motion: A motion, the name of one, or any function from a time to centres (N, dim). It
            moves the first layer.
        seconds: The length. Left out, it is the motion's own, which for most is 4, or that of the
            longest scene among the layers. All layers play over this length.
        fps: Frames a second, in an animation. Left out, it is 30, or that of such a scene.
        style: A style, or the name of one.
        background: A colour. Left out, it is the style's own, mostly transparent.
        size: `(width, height)` in pixels, or the longer side.
        bounds: What to show, as `render` takes it. The sides that are left out hold the surface
            all through the scene, so the view keeps still.
        camera: In 3D. What it leaves out is chosen once, to hold the surface all through the scene.
        turntable: In 3D, whether the camera goes once round its target in the scene's length.
        legend: Whether pictures and films show what the colours stand for, or a `Legend` or a list
            of them to show.
    """

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a TOML or JSON scene file."""
        from metaballs.scene.storage.formats import load_scene

        return load_scene(path, cls)

    @classmethod
    def from_files(
        cls,
        pattern: PathLike,
        *,
        fps: float = 30,
        first: int | None = None,
        last: int | None = None,
        focus: str | None = None,
        camera: Camera | None = None,
        **settings: Any,
    ) -> Self:
        """A frame for each particle file, all with one radius. `replace` sets the look.

        Args:
            pattern: A name in which `{}` stands for the frame's number, or one file of frames.
            first: The number of the first frame, if not the lowest.
            last: The number of the last frame, if not the highest.
            focus: As in `from_atoms`, and so is `camera`. The view is chosen once.
            settings: The command's options for balls, such as `radius` and `fluid`.
        """
        recording = Recording.of(pattern, BallRecipe(**settings), first, last, focus, camera)
        seconds = len(recording) / checks.positive("fps", fps)
        look = recording.figure.settings if recording.figure else {"camera": camera}
        return cls(recording.at(0), recording, seconds=seconds, fps=fps, **look)

    @classmethod
    def from_atoms(
        cls, atoms: Any, *, focus: str | None = None, camera: Camera | None = None, **settings: Any
    ) -> Self:
        """A figure of a molecule. Coloured by chain, its ligands are a layer in their own colours.

        Args:
            atoms: What `molecule` takes.
            focus: The atoms to aim at, in MDAnalysis's language. They have a surface of their own,
                and if the rest hides them, it is cut away down to their middle.
            camera: The side to look from. Left out, it is the one that shows the focus best.
            settings: The command's options for balls, such as `color_by` and `surface`.
        """
        from metaballs.io.readers.objects import from_object
        from metaballs.scene.figures import Figure
        from metaballs.sources.molecule import is_molecule

        recipe, particles = BallRecipe(**settings), from_object(atoms)
        if particles is None or not is_molecule(particles):
            raise TypeError(f"from_atoms needs a molecule's atoms, not {checks.quoted(atoms)}")
        if (figure := Figure.of(particles, recipe, focus, camera)) is None:
            return cls(recipe.field(particles), camera=camera)
        return cls(figure.layers(particles), **figure.settings)

    def save(self, path: PathLike, *, time: float | None = None, **options: Any) -> None:
        """Write a picture, animation, page, shader, outline, mesh or scene file, by its ending.

        WebP and USD hold all frames if the scene moves and no `time` is given. `{}` or `{:04}` in
        the name makes a numbered file of each frame.

        Args:
            time: The moment of a picture, an outline or a mesh. Left out, it is 0.
            options: For an outline or a mesh, `cell` and what its own `save` takes, such as
                `unit`. For a mesh, also the clean-up of `metaballs mesh`, such as `smooth`. For an
                animation, `matte` and `quality`. For a 3D picture, `depth`: the path of a .npy or
                .tif file for its depths. For any picture or animation, `device`.
        """
        from metaballs.scene.exports import export

        export(self, path, time=time, **options)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from metaballs.scene.exports import for_notebook

        return for_notebook(self)
