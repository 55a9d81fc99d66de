from pathlib import Path

import pytest

import metaballs as mb


@pytest.fixture
def command(command):
    for name, row in {"a": "0,0,0", "b": "3,0,1", "f1": "0,0,1", "f2": "0,1,2"}.items():
        Path(f"{name}.csv").write_text(f"x,y,z,radius\n{row},1\n")
    mb.Mesh(
        [(0, 0, 0), (1, 0, 0), (0, 5, 0), (0, 0, 1)], [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)]
    ).save("tank.obj", up="y")
    return lambda line: command(*line.split())


def test_each_input_takes_its_own_look(command):
    command(
        "render a.csv b.csv tank.obj -o new/folder/s.toml --style water,,matte --opacity 1,1,0.4"
        " --color rgb(255,0,0),, --section : --section ,0,: --section : --reach 3"
        " --floor-color tan --zoom 2 --target -1,0,0"
    )
    scene = mb.Scene.load("new/folder/s.toml")
    a, b, tank = scene.layers
    assert (a.style, b.style, tank.style.name) == (mb.Water(floor="tan"), None, "matte")
    assert (tank.opacity, b.bounds[0][1], a.field.colors.tolist()) == (0.4, 0, [[1, 0, 0]])
    assert (a.field.dim, b.field.colors) == (3, None)
    assert tank.field.distance([(0, 5, 0)]) == pytest.approx(0, abs=1e-3)
    assert scene.camera == mb.Camera(target=(-1, 0, 0), zoom=2)


def test_a_film_plays_beside_a_still_input_and_while_it_turns(command):
    assert "2 frames" in command("render f{}.csv b.csv -o film/{}.png --size 24 --first 1")
    Path("run.xyz").write_text("1\n\nC 0 0 0\n1\n\nC 0 0 1\n1\n\nC 0 0 2\n")
    assert "8 frames, 4 s" in command("render run.xyz -o a.gif --size 24 --turntable --fps 2")
    command("render run.xyz -o a.toml --turntable --time 3.9")
    assert mb.Scene.load("a.toml").field.centers[0, 2] == pytest.approx(2, abs=0.1)


def test_a_ligand_shows_through_faded_chains_and_a_mesh_stays_whole(command, data):
    Path("p.pdb").write_bytes((data / "molecules" / "1hvr.pdb").read_bytes())
    command("render p.pdb --color-by chain --opacity 0.4 -o p.json")
    assert [layer.opacity for layer in mb.Scene.load("p.json").layers] == [0.4, 1]
    assert "1 piece" in command("render p.pdb --color-by chain -o p.ply")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.csv b.csv --opacity 1,1,1", "3 values for 2 inputs"),
        ("a.csv b.csv --opacity half", "numbers from 0 to 1"),
        ("a.csv b.csv --section 3", "--section must be LOW:HIGH"),
        ("a.csv b.csv --style matte,wet", "wet"),
        ("a.csv --target 1,2", "X,Y,Z"),
        ("a.csv --focus protein", "is for molecules"),
        ("tank.obj --focus protein", "is for a molecule"),
        ("f1.csv f2.csv", "look like frames"),
    ],
)
def test_a_refused_job_makes_no_folder(command, line, cause):
    with pytest.raises(SystemExit, match=cause):
        command(f"render {line} -o new/a.png")
    assert not Path("new").exists()


@pytest.mark.parametrize("name", ["m{}.ply", "m.usda"])
def test_a_sequence_of_meshes_gets_its_folder(command, name):
    command(f"mesh f{{}}.csv -o new/deep/{name}")
    assert any(Path("new/deep").glob("m*"))


@pytest.mark.parametrize("name", ["m0.pdb", "m{}.pdb"])
def test_a_section_leaves_out_the_ions_that_would_float_and_cuts_none(command, name):
    row = "{:6}{:5} {:4} {:>3} A{:4}    {:8.3f}   0.000   0.000  1.00  0.00          {:>2}\n"
    atoms = [("ATOM", " N", "GLY", -9, "N"), ("HETATM", "ZN", "ZN", 0, "ZN")]
    atoms += [("HETATM", "ZN", "ZN", 9, "ZN")]
    Path("m0.pdb").write_text(
        "".join(row.format(a, n, b, c, n, x, e) for n, (a, b, c, x, e) in enumerate(atoms, 1))
    )
    command(f"render {name} --color-by chain --section :0,, --time 0 -o a.json")
    ions = mb.mesh(mb.Scene.load("a.json").layers[1].field).vertices[:, 0]
    assert (ions.min(), ions.max()) == pytest.approx((-1.39, 1.39), abs=0.05)


def test_inputs_share_one_scale_and_one_key(command):
    command("render a.csv b.csv -o s.toml --color-by x --legend")
    assert [legend.range for legend in mb.Scene.load("s.toml").legends] == [(0, 3)]
    for name in "oil", "water":
        Path(f"{name}.csv").write_text(f"x,y,z,radius,phase\n0,0,{len(name)},1,{name}\n")
    command("render oil.csv water.csv -o s.toml --color-by phase --legend")
    (key,) = mb.Scene.load("s.toml").legends
    assert len(set(key.colormap.values())) == 2


def test_an_input_that_lacks_the_attribute_keeps_its_own_colours(command):
    Path("hot.csv").write_text("x,y,z,radius,heat\n0,0,1,1,5\n0,0,2,1,7\n")
    command("render hot.csv b.csv -o s.toml --color-by heat")
    hot, plain = mb.Scene.load("s.toml").layers
    assert (hot.field.legend.title, plain.field.colors) == ("heat", None)


def test_a_3d_style_makes_a_sheet_of_flat_particles(command):
    command("render a.csv -o s.toml --style water")
    assert mb.Scene.load("s.toml").field.dim == 3
