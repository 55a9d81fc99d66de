import subprocess

import numpy as np
import pytest
from amaranth.sim import Simulator

from metaballs.fpga import (
    Balls,
    Design,
    Sweep,
    Timing,
    Write,
    model,
    packets,
    set_ball,
    simulate,
    verilog,
)
from metaballs.fpga.gateware.serial import SerialWriter

AWKWARD = [
    ((10.5, 6.5), 2, (0, 0)),  # On a pixel's centre.
    ((0, 0), 1.5, (-1, -0.375)),
    ((32, 14), 3, (0.125, 2)),
    ((-9, 7), 5, (4, 0)),
    ((-4096, -4096), 511.875, (-4096, 100)),
    ((4095.875, 4095.875), 511.875, (0, 0)),
    ((20.5, 3.5), 0, (0, 0)),
    ((25.5, 9.5), 0.125, (0, 0)),
]


def awkward():
    return Balls(*zip(*AWKWARD, strict=True))


def assert_equals_model(design, frames, writes=None):
    pairs = zip(simulate(design, frames, writes), model(design, frames, writes), strict=True)
    for simulated, modelled in pairs:
        assert len(np.unique(modelled.picture.pixels[..., 0])) > 1
        np.testing.assert_array_equal(simulated.signals, modelled.signals)
        np.testing.assert_array_equal(simulated.tmds, modelled.tmds)


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")


def test_whole_vga_frames_equal_the_model(needs):
    needs("c++")
    writes = {
        0: set_ball(0, x=100.5, y=50.5),
        1: set_ball(7, x=-30, vx=-2, radius=90) + set_ball(1, x=640, y=480, vy=3.125),
        2: set_ball(2, x=-4096, y=-4096, radius=511.875),
    }
    assert_equals_model(Design(8, dvi=True), 3, writes)


def test_a_whole_frame_of_full_hd_in_four_lanes_equals_the_model(needs):
    needs("c++")
    assert_equals_model(Design(3, video="1920x1080", lanes=4), 1)


def test_interpolated_rows_of_full_hd_equal_the_model_wherever_the_balls_are(needs):
    needs("c++")
    video = Timing(148.5, Sweep(1920, 88, 44, 148), Sweep(6, 1, 1, 2))
    design, random = Design(35, video=video), np.random.default_rng(0)
    assert (design.units, design.balls_per_unit) == (3, 12)

    def placed(xs, ys, radii):
        balls = enumerate(np.broadcast(xs, ys, radii))
        return [w for ball, (x, y, r) in balls for w in set_ball(ball, x=x, y=y, radius=r)]

    def between(low, high):
        return random.uniform(low, high, design.count)

    writes = {frame: placed(between(-99, 2020), between(-9, 9), between(0, 20)) for frame in (1, 2)}
    writes[3] = placed(between(-4096, 4095), between(-4096, 4095), between(0, 300))
    # All on one pixel, for the largest bends and the most knots; and then for the largest sum.
    writes[4] = placed(np.full(design.count, 960.5), 2.5, 0.25)
    writes[5] = placed(np.full(design.count, 0.5), 2.5, 200)
    assert_equals_model(design, 7, writes)


@pytest.mark.usefixtures("no_compiler")
def test_the_most_balls_that_can_be_interpolated_leave_time_for_the_promised_writes():
    video = Timing(1.0, Sweep(8, 8, 8, 3), Sweep(3, 4, 4, 4))
    design = Design(26, video=video, interpolate=True, threshold=3)
    with pytest.raises(ValueError, match="at most 26 balls"):
        Design(27, video=video, interpolate=True)
    writes = [set_ball(25 - turn % 26, y=turn % 3)[0] for turn in range(design.write_clocks)]
    assert_equals_model(design, 2, {1: writes})


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize(
    "options",
    [
        dict(balls=awkward()),
        dict(balls=1, style="threshold", threshold=0.4, multipliers=True),
        dict(balls=3, lanes=2, style="membrane"),
        dict(balls=2, buffer=(12, 4), lanes=4, style="palette"),
        dict(balls=9, buffer=(5, 9), style="threshold"),
        dict(balls=2, buffer=(32, 14), dvi=True),
        dict(balls=1, lanes=2, dvi=True),
    ],
)
def test_each_arrangement_equals_the_model(tiny, options):
    assert_equals_model(Design(video=tiny, **options), 3, {1: set_ball(0, x=3, vy=-1.5, radius=2)})


@pytest.mark.usefixtures("no_compiler")
def test_the_most_balls_that_a_row_allows_leave_time_for_the_promised_writes(tiny):
    design = Design(44, video=tiny, dvi=True)
    with pytest.raises(ValueError, match="up to 44 balls"):
        Design(45, video=tiny)
    writes = [set_ball(43 - turn, y=turn % 14)[0] for turn in range(design.write_clocks)]
    assert_equals_model(design, 2, {1: writes})


ICARUS_BENCH = """
module bench;
  reg clk = 0, rst = 0;
  wire [7:0] r, g, b;
  wire hsync, vsync, visible;
  blobs core(.clk(clk), .rst(rst), .write__valid(1'b0), .write__address(6'd0),
    .write__data(16'd0), .red(r), .green(g), .blue(b), .hsync(hsync), .vsync(vsync),
    .visible(visible));
  initial begin
    repeat (`BEFORE) begin #1 clk = 1; #1 clk = 0; end
    rst = 1; #1 clk = 1; #1 clk = 0; rst = 0;
    repeat (`CLOCKS) begin
      #1 $display("%d %d %d %d", r, g, b, {visible, vsync, hsync});
      clk = 1; #1 clk = 0;
    end
  end
endmodule
"""


@pytest.mark.parametrize("interpolate", [False, True])
def test_the_verilog_runs_under_icarus_as_the_model_does_after_a_reset(
    tiny, wide, tmp_path, needs, interpolate
):
    needs("iverilog")
    design = Design(awkward(), video=wide if interpolate else tiny, interpolate=interpolate)
    verilog(design, tmp_path / "core.v", name="blobs")
    (tmp_path / "bench.v").write_text(ICARUS_BENCH)
    sizes = [f"-DCLOCKS={3 * design.frame_clocks}", f"-DBEFORE={design.frame_clocks * 3 // 5}"]
    subprocess.run(["iverilog", "-g2005", *sizes, "core.v", "bench.v"], cwd=tmp_path, check=True)
    shown = subprocess.check_output(["vvp", "-n", "a.out"], cwd=tmp_path, text=True)
    expected = np.array([frame.signals for frame in model(design, 3)]).reshape(-1, 4)
    np.testing.assert_array_equal(np.loadtxt(shown.splitlines()), expected)


@pytest.mark.parametrize(
    "options", [dict(balls=17), dict(balls=17, buffer=(180, 90), lanes=2, dvi=True)]
)
def test_verilator_accepts_the_verilog_with_no_warning(tmp_path, needs, options):
    needs("verilator")
    verilog(Design(**options), tmp_path / "core.v")
    done = subprocess.run(["verilator", "--cc", "core.v"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("bit_clocks", [31, 32, 33])
def test_the_serial_port_queues_whole_packets_and_drops_the_rest(bit_clocks):
    writes = set_ball(5, x=-1.125, radius=511.875) + set_ball(0, vy=0)
    stray = packets(writes)[2:5] + packets([Write(64, 1)]) + b"noise" + packets(writes[:1])
    serial, passed = SerialWriter(Design(8), 32), []

    async def talk(context):
        for byte in stray + packets(writes):
            for bit in (0, *(byte >> place & 1 for place in range(8)), 1):
                context.set(serial.rx, bit)
                await context.tick().repeat(bit_clocks)
        context.set(serial.write.ready, 1)
        for _ in range(30):
            if context.get(serial.write.valid):
                passed.append((context.get(serial.write.address), context.get(serial.write.data)))
            await context.tick()

    simulator = Simulator(serial)
    simulator.add_clock(1e-6)
    simulator.add_testbench(talk)
    simulator.run()
    assert passed == writes
