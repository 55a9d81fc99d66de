import numpy as np
import pygame
import pytest

import metaballs as mb

FIELD = mb.Field([(12, 14), (34, 24)], [9, 11])
SIZE = 45, 37
LAYOUTS = {
    "BGRX": (0, (0xFF0000, 0xFF00, 0xFF, 0)),
    "RGBA": (pygame.SRCALPHA, (0xFF, 0xFF00, 0xFF0000, 0xFF000000)),
    "ABGR": (pygame.SRCALPHA, (0xFF000000, 0xFF0000, 0xFF00, 0xFF)),
}


def pixels_of(surface):
    flat = np.frombuffer(pygame.image.tobytes(surface, "RGBA"), np.uint8)
    return flat.reshape(*surface.get_size()[::-1], 4).astype(int)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("style", ["solid", "palette", mb.Palette(["transparent", "red"])], ids=str)
def test_a_part_of_a_surface_is_drawn_over_and_left_unlocked(layout, style):
    flags, masks = LAYOUTS[layout]
    surface = pygame.Surface((61, 44), flags, 32, masks)
    surface.fill((200, 120, 30))
    part = surface.subsurface((5, 3), SIZE)
    picture = mb.render(FIELD, bounds="pixels", style=style, out=part)
    assert not part.get_locked()
    assert not surface.get_locked()
    expected = np.full((44, 61, 4), (200, 120, 30, 255))
    expected[3:40, 5:50] = mb.render(FIELD, SIZE, "pixels", style, background=(200, 120, 30))
    assert abs(pixels_of(surface) - expected).max() <= 1
    assert np.array_equal(picture, pixels_of(part))
    assert picture.size == SIZE


def test_a_clear_surface_gets_straight_alpha():
    surface = pygame.Surface(SIZE, pygame.SRCALPHA)
    mb.render(FIELD, bounds="pixels", out=surface)
    assert abs(pixels_of(surface) - mb.render(FIELD, SIZE, "pixels").pixels).max() <= 1


@pytest.mark.parametrize("depth", [8, 16, 24])
def test_a_shallow_surface_is_refused_with_a_remedy(depth):
    surface = pygame.Surface(SIZE, depth=depth)
    with pytest.raises(ValueError, match=r"32 bits a pixel.*blit"):
        mb.render(FIELD, out=surface)
    assert not surface.get_locked()


@pytest.mark.parametrize("clip", [(7, 9, 20, 11), (0, 0, 45, 5), (0, 0, 0, 0), (90, 90, 5, 5)])
def test_nothing_is_drawn_outside_the_clip_area(clip):
    whole, clipped, blitted = (pygame.Surface(SIZE, depth=32) for _ in range(3))
    mb.render(FIELD, bounds="pixels", background="red", out=whole)
    for surface in clipped, blitted:
        surface.set_clip(clip)
    mb.render(FIELD, bounds="pixels", background="red", out=clipped)
    blitted.blit(whole, (0, 0))
    assert np.array_equal(pixels_of(clipped), pixels_of(blitted))
