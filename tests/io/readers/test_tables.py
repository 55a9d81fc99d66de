from functools import partial

import numpy as np
import pytest

import metaballs as mb
from metaballs.colors import DEFAULT_COLOR

CLEAN = "x,y,z,radius\n1.5,2,3,0.5\n-4,5.25,6e2,1\n"


@pytest.fixture
def read(read):
    return partial(read, "a.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "x (µm),y (µm),z (µm),radius (µm)\n1.5,2,3,0.5\n-4,5.25,600,1\n".encode("cp1252"),
        CLEAN.replace("x,y,z", "X,Y,Elevation"),
        CLEAN.replace("x,y,z", "Easting,Northing,Z"),
        CLEAN.replace("x,y,z", "Easting,Northing,Height"),
        "x (mm),y (mm),z (mm),diameter (microns)\n1.5,2,3,1000\n-4,5.25,600,2000\n",
        "x_mm,y_mm,z_cm,radius_um\n1.5,2,0.3,500\n-4,5.25,60,1000\n",
        CLEAN.replace("x,y,z,radius", "x_px,y_px,z_px,radius_px"),
        CLEAN.replace("x,y,z,radius", "X [Meters],Y [metres],Z [m],R [m]"),
        "Time [s];Np;Nfluid\n0.5;2;2\n\n" + CLEAN.replace(",", ";"),
        CLEAN + "Sum,7.25,603,1.5\nAverage,3.63,301.5,0.75\n",
        "# x and y point right and up\n" + CLEAN,
        CLEAN.upper(),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("-", "−"),
        CLEAN + "Total,7.25,603,1.5\n",
        f"```csv\n{CLEAN}```\n",
        "x (m) y (m) z (m) radius (m)\n1.5D0 2 3 .5\n-4 5.25 6.0D+02 1\n",
        "Run 7 of 12, exported 2026\n\n" + CLEAN,
        "# x y z r\n  1.5    2      3  0.5\n# next\n -4      5.25 600  1  \n",
        '"x","y","z","radius"\n"1,5","2","3","0,5"\n"-4","5,25","600","1"\n',
        "Radius (mm);Pos Z;Pos_X;pos.y\nmm;mm;mm;mm\n0.5;3;1.5;2\n1;600;-4;5.25\n",
        "Northing,Easting,Elevation,Diameter\n2,1.5,3,1\n5.25,-4,600,2\n",
        "x,y,z,radius\nmm,mm,mm,µm\n1.5,2,3,500\n-4,5.25,600,1000\n",
        CLEAN.replace("x,y,z,radius", "cx,cy,cz,r"),
        CLEAN.replace("x,y,z", "P[x],P[y],P[z]"),
        CLEAN.replace("\n-4", "\n#9,9,9,9\n-4"),
        "x (mm),y (mm),z [m],diameter (µm)\n1.5,2,0.003,1000\n-4,5.25,0.6,2000\n",
        '"Points:0","Points:1","Points:2","pscale"\n1.5,2,3,0.5\n-4,5.25,600,1\n',
    ],
)
def test_tables_as_people_save_them_give_the_same_particles(read, text):
    particles = read(text)
    assert particles.positions.tolist() == [[1.5, 2, 3], [-4, 5.25, 600]]
    assert particles.radii.tolist() == [0.5, 1]
    assert (particles.colors, particles.attributes) == (None, {})


def test_other_columns_become_colours_and_attributes(read):
    particles = read(
        "color,id,x,y,vx,vy,vz,kind\n#ff0000,7,0,1,1,2,3,NA\n\nblue,8,2,3,4,5,6.5,b c\n"
    )
    assert particles.positions.tolist() == [[0, 1], [2, 3]]
    assert particles.colors.tolist() == [[1, 0, 0], [0, 0, 1]]
    assert particles.attributes["id"].dtype.kind == "i"
    assert particles.attributes["velocity"].tolist() == [[1, 2, 3], [4, 5, 6.5]]
    assert particles.attributes["kind"].tolist() == ["NA", "b c"]
    assert particles[particles.attributes["id"] == 8].colors.tolist() == [[0, 0, 1]]


def test_labels_that_look_like_comments_and_truths_are_kept(read):
    particles = read("name,x,y,fixed\n#1,1,2,TRUE\n# a remark\nb,3,4,False\n#3,5,6,false\n")
    assert particles.attributes["name"].tolist() == ["#1", "b", "#3"]
    assert particles.attributes["fixed"].tolist() == [True, False, False]
    assert read("#name,x,y\na,1,2\n").positions.tolist() == [[1, 2]]


def test_headers_of_other_programs(read):
    assert read("     x    y\n0  1.5  2.0\n1  3.0  4.0\n").positions.tolist() == [[1.5, 2], [3, 4]]
    assert read("V1,V2,V3\n1,2,3\n").positions.tolist() == [[1, 2, 3]]
    assert len(read("0,1\n0.1,0.995\n", columns="x y")) == 2
    assert list(read("# id, x, y\n7 1 2\n").attributes) == ["id"]
    for names in ("Rf,Gf,Bf", "Cd.r,Cd.g,Cd.b"):
        assert read(f"x,y,{names}\n1,2,1,0.5,0\n").colors.tolist() == [[1, 0.5, 0]]


def test_thousands_marks_and_the_row_numbers_of_r_are_understood(read):
    assert read('x,y\n1.5,2.5\n"1,204.75",3\n').positions[1].tolist() == [1204.75, 3]
    assert read('"1,204","2,500",12.5\n').positions.tolist() == [[1204, 2500, 12.5]]
    assert read("x;y\n1,5;2,5\n1.204,75;3\n").positions[1].tolist() == [1204.75, 3]
    assert read('"x" "y"\n"1" 5 6\n"2" 7 8\n').positions.tolist() == [[5, 6], [7, 8]]


@pytest.mark.parametrize("layout", ["{}", "{}\n", "# {}\n", "title\r\n{}\r\n\r\n"])
def test_a_header_without_rows_is_no_particles(read, layout):
    particles = read(layout.format("x,y,z,radius,color,vx,vy,vz"))
    assert (particles.positions.shape, particles.radii.shape) == ((0, 3), (0,))


def test_a_solvers_units_and_diameters_are_understood(read):
    header = "Pos.x [m];Pos.y [m];Vel.x [m/s];Vel.y [m/s];Vel.z [m/s];Diameter [m]\n"
    particles = read(header + "1;2;3;4;5;6\n")
    assert (particles.radii, particles.attributes["velocity"].tolist()) == ([3], [[3, 4, 5]])


def test_a_long_table_is_the_same_in_pieces_and_names_a_late_fault(read, monkeypatch):
    monkeypatch.setattr("metaballs.io.readers.tables._PIECE", 1000)
    rows = [[n % 7, n if n < 300 else n / 4, -n] for n in range(400)]
    text = "title\r\nx,y,z\r\n" + "".join("{},{},{}\r\n".format(*row) for row in rows)
    assert read(text).positions.tolist() == read(text + "# end").positions.tolist() == rows
    with pytest.raises(ValueError, match="line 403 has no number for z"):
        read(text + "1,2\r\n")


@pytest.mark.parametrize("names", ["r,R,G,B", "R,r,g,b"])
def test_a_radius_beside_red_is_told_by_its_case(read, names):
    particles = read(f"x,y,z,{names}\n0,0,0,0.5,255,0,0\n")
    assert (particles.radii.tolist(), particles.colors.tolist()) == ([0.5], [[1, 0, 0]])


def test_a_height_beside_a_width_is_no_coordinate(read):
    assert read("x,y,width,height\n1,2,3,4\n").positions.tolist() == [[1, 2]]


@pytest.mark.parametrize("label", ["Mean Creek", "Mean", "Total", "Summit", "#B", "#12", "Totals"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_row_is_a_particle_whatever_its_label(read, label, separator, capsys):
    text = f"name,x,y,z\na,0,0,0\n# a remark\nb,1,0,0\n{label},2,0,0\n".replace(",", separator)
    assert read(text).attributes["name"].tolist() == ["a", "b", label]
    assert bool(capsys.readouterr().err) == label.startswith("#")


@pytest.mark.parametrize(
    ("text", "count", "note"),
    [
        ("id,x,y\n1,1.5,2\n#2,4.5,5\n", 1, "'#2,4.5,5', of which it has 1, is a comment"),
        ("id,x,y\n1,1.5,2\n#B,4.5,5\n", 2, "is a particle"),
        ("name,x,y\na,1.5,2\n//b,4.5,5\n", 1, "is a comment"),
        (
            "St Paul 1.5 2 3\nRome 2.5 2 3\nOslo 1 1 1\n",
            2,
            "'St Paul 1.5 2 3' is taken for a title",
        ),
        ("time mass heat\n1.5 2 3\n", 1, "'time mass heat' is taken for a title"),
        ("x,y,z\n" + ",,\n" * 300 + "1,2,3\n", 1, "left out 300 rows with no position"),
        ("x,y,z\n1,2,3\n,,\n4,5,6\n", 2, "left out 1 row with no position"),
        ("x,y,z\nInfinity,Infinity,Infinity\n1,2,3\n", 1, "left out 1 of 2"),
        ("X,Y,Depth\n1,2,3\n", 1, "If 'Depth' is z"),
    ],
)
def test_nothing_is_passed_over_in_silence(read, text, count, note, capsys):
    assert len(read(text)) == count
    assert capsys.readouterr().err.count(note) == 1


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("day;x;y;z\n01.01.2027;1,200;0,500;3,000\n02.01.2027;2,000;3,000;4,000\n", [2, 3, 4]),
        ("a;b;c;x;y\n1.1;1.2;1.3;1,5;2\n", [1.5, 2]),
        ("x,y,z\n" + "1,2,3\n" * 300 + '"1,204","2,500",12.5\n', [1204, 2500, 12.5]),
        ("x;y;z\n" + "1;2;3\n" * 300 + "1,5;2,5;3,25\n", [1.5, 2.5, 3.25]),
        ("X,Y,Z Coord\n1,2,3\n", [1, 2, 3]),
        ("x,y,pos_z\n1,2,3\n", [1, 2, 3]),
        ("x (mm),y (mm),radius_error,z_score\n1,2,3,4\n", [1, 2]),
        ("# columns: x y z r\n1 2 3 4\n", [1, 2, 3]),
        ('x,y,note\n1,2,"a\n#b"\n3,4,c\n5,6,"d"\n', [5, 6]),
    ],
)
def test_labels_and_late_rows_do_not_mislead(read, text, last):
    assert read(text).positions[-1].tolist() == last


def test_a_summary_is_left_out_with_a_note(read, capsys):
    assert len(read("name,x,y,z\na,0,1,0.1\nb,1,1,0.2\nc,1,1,0.4\nMEAN,0.67,1,0.23\n")) == 3
    assert "'MEAN,0.67,1,0.23' sums up the others" in capsys.readouterr().err


def test_a_row_that_a_person_added_is_not_taken_for_cut_off(read):
    rows = "".join(f"{n}.1234,0.2345,0.3456\n" for n in range(10))
    assert read(rows + "1.5,2.5,3.5").positions[-1].tolist() == [1.5, 2.5, 3.5]
    with pytest.raises(ValueError, match="cut off within its last number"):
        read(rows + "1.1234,2.2345,3.3")


def test_a_color_column_may_hold_labels_or_have_a_gap(read, capsys):
    labelled = read("x,y,color\n0,0,oak\n1,1,red\n")
    assert (labelled.colors, labelled.attributes["color"].tolist()) == (None, ["oak", "red"])
    assert "'oak' is no opaque colour" in capsys.readouterr().err
    for text in ("x,y,color\n0,0,red\n1,1,\n", "x,y,r,g,b\n0,0,255,0,0\n1,1,,,\n"):
        assert np.allclose(read(text).colors, [(1, 0, 0), DEFAULT_COLOR])


@pytest.mark.parametrize("gap", ["", "nan", "NaN", "NA", "-nan(ind)", "inf"])
def test_a_row_with_no_position_is_left_out_and_counted(read, gap, capsys):
    particles = read(f"id,x,y,z,r\n1,{gap},{gap},{gap},{gap}\n2,1,2,3,1\n3,4,5,{gap},1\n")
    assert (particles.positions.tolist(), particles.radii.tolist()) == ([[1, 2, 3]], [1])
    assert "left out 2 of 3 particles" in capsys.readouterr().err


def test_r_is_red_beside_g_and_b(read):
    particles = read("x y z r g b\n0 0 0 255 0 0\n")
    assert (particles.radii, particles.colors.tolist()) == (None, [[1, 0, 0]])


def test_unnamed_columns_are_told_apart(read):
    assert read("0 0 0 0.6 0.8 0\n").attributes["normal"].tolist() == [[0.6, 0.8, 0]]
    both = read("1 2 3 0 0.6 0.8 255 0 51\n4 5 6 1 0 0 0 0 0\n")
    assert (list(both.attributes), both.colors[0, 2]) == (["normal"], np.float32(0.2))
    assert read("oak 1 2 3 tall\nelm 4 5 6 low\n").positions.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert read("C 0 0 0\nFe 0 0 1\n").attributes["element"].tolist() == ["C", "Fe"]
    assert read("9 1 2 3\n", columns="id x y radius").radii.tolist() == [3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1,2,3\n\n4,oops,6\n", "line 4 has 'oops' for y"),
        ("x,y,z\n1,2,3\n4,5\n", "line 3 has no number for z"),
        ("1 2 3\n4 5 6\n7 8 9 1\n", "line 3 has 4 columns"),
        ("1.5,2,3,BM\n4.2,5.7,6.3\n7.9,8.1,0.4\n", "line 1 has 4 columns"),
        ("x,y,z\n#N/A,#N/A,#N/A\n1,2,3\n", "line 2 has '#N/A' for x"),
        ("x y z mass\n1.5 2 3 7\n 1 2 8\n2 3 4.5 9\n", "line 3 has no number for mass"),
        ("1,2,3\n4,oops,6\n", "line 2 has 'oops' for y"),
        ("x,y,r\n1,nan,\n1,2,\n", "line 3 has no number for r"),
        ("x (mm),y (mm),radius (furlongs)\n1,2,3\n", "'furlongs' is no length"),
        ("x_mm,y_mm,radius_px\n1,2,3\n", "'px' is no length"),
        ("x_mm,y_mm,z_rods\n1,2,3\n", "'rods' is no length"),
        ("x,y,radius\nmm,mm,mil\n1,2,3\n", "'mil' is no length"),
        ('"1,204","2,500"\n', "may mark decimals or thousands"),
        (CLEAN + "Total,7,7,7\n", "line 4 has 'Total' for x"),
        ("1,2,3\nx,y,z\n4,5,6\n", "line 2 has 'x' for x"),
        ("x,y,r\n1,2,-3\n", "line 2 has -3.0 for r"),
        ("id,lon,lat,alt\n1,2,3,4\n", "none of its columns"),
        ("id,lon,lat\n1,2,3\n", "none of its columns"),
        ("0,1\n0.5,0.7\n", "may be a point or the numbers of its columns"),
        ("".join(f"{n},5,6,7,TREE\n" for n in range(20)), "may number the rows"),
        ("".join(f"{n} 5 6 7\n" for n in range(20)), "may number the rows"),
        ("x,y,z,mass\n" + "1,2,3,4\n" * 3 + "1,2,3", "cut off within its last row"),
        ("Point ID x y z vx vy\n1 2 3 4 5 6\n", "longer than its rows"),
        ("x,y,z\n1,2,3\n#DIV/0!,5,6\n", "line 3 has '#DIV/0!' for x"),
        ("x,y,z\n1,5,2,25,3,5\n", "commas also mark decimals"),
        ("x\ty\n1,204\t2\n980\t3\n", "'1,204' may mark decimals or thousands"),
        ("1,5,2,05,3,5\n-4,25,5,5,6,5\n", "commas seem to mark decimals"),
        ("just words\n", "no rows of two or more numbers"),
        ("", "empty"),
    ],
)
def test_a_bad_table_names_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_survey_keeps_its_digits_and_its_colours(data):
    path = data / "pointclouds" / "points_agisoft.xyz"
    particles, table = mb.read(path), np.loadtxt(path)
    assert np.array_equal(particles.positions, table[:, :3])
    assert np.allclose(particles.colors * 255, table[:, 3:], atol=1e-3)
    assert particles.radii is None


@pytest.mark.parametrize(
    "names",
    ["u,v,w", "x-velocity,y-velocity,z-velocity", ",".join(f"Velocity[{n}] (m/s)" for n in "ijk")],
)
def test_each_solvers_velocity_is_found(read, names):
    attributes = read(f"x,y,z,{names}\n0,0,0,1,2,3\n1,0,0,4,5,6\n").attributes
    assert {name: a.tolist() for name, a in attributes.items()} == {
        "velocity": [[1, 2, 3], [4, 5, 6]]
    }


@pytest.mark.parametrize(("ids", "said"), [((1, 2, 1, 2), True), ((1, 2, 3, 4), False)])
def test_a_table_of_many_frames_says_so(read, capsys, ids, said):
    rows = "".join(f"{n // 2},{each},{n},0,0\n" for n, each in enumerate(ids))
    assert len(read(f"time,id,x,y,z\n{rows}")) == 4
    assert ("ids repeat for each 'time'" in capsys.readouterr().err) == said
