import base64
import html
import io
import re

import numpy as np
import pytest
import trimesh

import metaballs as mb
from metaballs.io.meshes import notebook


def page_of(field, cell=None):
    return mb.mesh(field, cell)._repr_html_()


def shown_in(page):
    (model,) = re.findall(r'"data:;base64,([^"]+)"', html.unescape(page))
    return trimesh.load_mesh(io.BytesIO(base64.b64decode(model)), "glb", process=False)


def test_a_distant_mesh_stands_upright_in_the_middle_with_its_viewer():
    page = page_of(mb.capsule((1e6, 0, 0), (1e6, 0, 8), 1))
    assert shown_in(page).bounds == pytest.approx(np.outer([-1, 1], [0.2, 1, 0.2]), abs=0.01)
    assert "WebGLRenderer" in page
    assert not re.search(r"<script[^>]* src=", html.unescape(page))


def test_a_large_mesh_is_shown_coarser(monkeypatch):
    monkeypatch.setattr(notebook, "MOST_FACES", 2000)
    page = page_of(mb.ball((0, 0, 0), 1, color="red"), 0.02)
    shown = shown_in(page)
    assert 500 < len(shown.faces) <= 2000
    assert shown.volume == pytest.approx(4 / 3 * np.pi, rel=0.05)
    assert f"shown with {len(shown.faces):,}" in page


def test_a_crowd_of_small_pieces_is_shown_coarser_too(monkeypatch):
    monkeypatch.setattr(notebook, "MOST_FACES", 500)
    crowd = mb.Field(np.random.default_rng(0).uniform(0, 40, (1000, 3)), 0.5)
    shown = shown_in(page_of(crowd, 0.25))
    assert 0 < len(shown.faces) <= 500
    assert shown.is_volume


def test_no_text_of_the_users_reaches_the_page():
    field = mb.Field([(0, 0, 0)], attributes={"<b>name": ["<i>text"]})
    assert page_of(field) == page_of(field.replace(attributes=None))


def test_an_empty_mesh_is_a_caption():
    assert page_of(mb.ball((0, 0, 0), 0)) == "<p>0 triangles</p>"
