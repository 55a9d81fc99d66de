"""A live window. This picks the `Mode` for what is to be shown, and `loop` runs it."""

from metaballs import checks
from metaballs.field.field import Field
from metaballs.picture.framing import Size, frame
from metaballs.scene.scene import Scene


def view(subject: Scene | Field, size: Size | None = None, *, name: str = "scene") -> Scene:
    """Show a 2D scene or field until the window is closed, and return it as it was edited.

    Args:
        size: The window's first `(width, height)`, or its longer side.
        name: Its title. Files are saved in the current folder as NAME-1.png, NAME-1.toml and so on.
    """
    if not isinstance(subject, Scene | Field):
        raise TypeError(f"view takes a Scene or a Field, not {checks.quoted(subject)}")
    scene = Scene(subject) if isinstance(subject, Field) else subject
    if scene.field.dim != 2:
        raise ValueError("view shows 2D scenes, and this one is 3D; mesh it, or drop an axis")
    from metaballs.viewer.flat import FlatMode
    from metaballs.viewer.loop import Window

    mode = FlatMode(scene)
    Window(mode, name).run(None if size is None else frame(scene.field, size, scene.view, 1)[:2])
    return mode.scene
