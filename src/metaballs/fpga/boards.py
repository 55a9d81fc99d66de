"""The boards, and how the chip on each is built for.

Pins come from amaranth-boards. Video goes to a Digilent Pmod VGA, which takes two sockets, and
to the board's own DVI socket if it has one.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

from metaballs.extras import require
from metaballs.fpga.clocks import Dividers, Pll
from metaballs.fpga.design import Design
from metaballs.fpga.timings import TIMINGS, Timing

_DVI_MEGAHERTZ = (25, 75)
"""Pixel clocks, from DVI's slowest to the fastest that published ULX3S designs send."""
_DVI_PIN = 'LOCATE COMP "{port}" SITE "{pin}";\nIOBUF PORT "{port}" IO_TYPE=LVCMOS33D DRIVE=4;'
"""An ECP5's. That type drives the pair's other pin too."""


@dataclass(frozen=True)
class Family:
    name: Literal["ice40", "ecp5", "xc7"]
    pll: Pll
    synthesis: str
    bitstream: str | None
    """Its file's ending, if nextpnr can make one."""
    pins_file: str
    pin: str
    """One pin's lines in that file."""


ICE40 = Family(
    "ice40",
    Pll(10, (533, 1066), range(1, 129), (2, 4, 8, 16, 32)),
    "synth_ice40 -device u -dsp",
    ".bin",
    "pcf",
    "set_io {port} {pin}",
)
ECP5 = Family(
    "ecp5",
    Pll(8, (400, 800), range(1, 129), range(1, 129)),
    "synth_ecp5",
    ".bit",
    "lpf",
    'LOCATE COMP "{port}" SITE "{pin}";\nIOBUF PORT "{port}" IO_TYPE=LVCMOS33;',
)
XC7 = Family(
    "xc7",
    Pll(10, (600, 1200), [eighths / 8 for eighths in range(16, 513)], range(1, 129)),
    "synth_xilinx -family xc7 -nowidelut",
    None,
    "xdc",
    "set_property -dict {{PACKAGE_PIN {pin} IOSTANDARD LVCMOS33}} [get_ports {{{port}}}]",
)


@dataclass(frozen=True)
class Board:
    title: str
    family: Family
    definition: str
    """Its class in amaranth-boards."""
    chip: str
    """As the tool that places and routes wants it."""
    vga: tuple[tuple[str, int, str], ...]
    """The connector and pin for red, blue and green (low bit first), then for each sync."""
    loading: str
    """The command that takes the build's result to the board."""
    dvi: str | None = None
    """Its socket for DVI, as amaranth-boards names it."""

    @property
    def platform(self) -> Any:
        module, name = self.definition.split(".")
        return getattr(require(f"amaranth_boards.{module}", "fpga", "building for a board"), name)

    @property
    def crystal(self) -> float:
        """In MHz."""
        return self._resource(self.platform.default_clk).clock.frequency / 1e6

    def carries_dvi(self, timing: Timing) -> bool:
        return bool(self.dvi) and _DVI_MEGAHERTZ[0] <= timing.megahertz <= _DVI_MEGAHERTZ[1]

    def adopted(self, design: Design) -> Design:
        """The design as it is built here, with DVI where that was left open and can be sent."""
        if design.pixels_per_clock > 2:
            raise ValueError(
                f"a board's pins take two pixels on a clock, not {design.lanes};"
                " use 1 or 2 lanes, or a buffer"
            )
        if design.interpolate is None and self.family is ICE40:  # It has too little RAM.
            design = replace(design, interpolate=False)
        if design.dvi is None and self.carries_dvi(design.timing):
            return replace(design, dvi=True)
        if design.dvi and not self.dvi:
            raise ValueError(f"the {self.title} has no socket for DVI; drop --dvi, or use a ULX3S")
        if design.dvi and not self.carries_dvi(design.timing):
            speed = "fast" if design.timing.megahertz > _DVI_MEGAHERTZ[1] else "slow"
            modes = ", ".join(name for name, mode in TIMINGS.items() if self.carries_dvi(mode))
            raise ValueError(
                f"{design.timing} at {design.timing.megahertz:g} MHz is too {speed} for DVI on the"
                f" {self.title}, whose pins take {_DVI_MEGAHERTZ[0]} to {_DVI_MEGAHERTZ[1]} MHz."
                f" Use one of {modes}; or --no-dvi, for the Pmod VGA alone"
            )
        return design

    def dividers(self, design: Design) -> Dividers:
        return self.family.pll.nearest(self.crystal, design.megahertz, design.shift_ratio)

    def clock(self, design: Design) -> float:
        """The nearest to the design's that it can make."""
        return self.dividers(design).output(self.crystal)

    @property
    def pins(self) -> dict[str, str]:
        """The chip's pin for each port that every top module has."""
        connectors = {(each.name, each.number): each.mapping for each in self.platform.connectors}
        receive = next(line for line in self._resource("uart").ios if line.name == "rx")
        return {
            "crystal": self._resource(self.platform.default_clk).ios[0].names[0],
            "rx": receive.ios[0].names[0],
            **{
                f"vga[{bit}]": connectors[name, number][pin]
                for bit, (name, number, pin) in enumerate(self.vga)
            },
        }

    @property
    def dvi_pins(self) -> dict[str, str]:
        """The positive pins of the pairs: blue, green, red and the clock."""
        pairs = {line.name: line.ios[0] for line in self._resource(self.dvi).ios}
        pins = [*pairs["d"].p.names, *pairs["clk"].p.names]
        return {f"dvi[{line}]": pin for line, pin in enumerate(pins)}

    def constraints(self, design: Design) -> str:
        """The text of the file that places the pins."""
        lines = [self.family.pin.format(port=port, pin=pin) for port, pin in self.pins.items()]
        if design.dvi:
            lines += [_DVI_PIN.format(port=port, pin=pin) for port, pin in self.dvi_pins.items()]
            # From this and the PLL's dividers, nextpnr works out each of the two clocks.
            lines.append(f'FREQUENCY PORT "crystal" {self.crystal:g} MHZ;')
        return "".join(f"{line}\n" for line in lines)

    def _resource(self, name: str | None) -> Any:
        return next(resource for resource in self.platform.resources if resource.name == name)


def _pmods(first: int, second: int) -> tuple[tuple[str, int, str], ...]:
    pins = [
        ("pmod", pmod, str(pin)) for pmod in (first, second) for pin in (1, 2, 3, 4, 7, 8, 9, 10)
    ]
    return tuple(pins[:14])


_ULX3S_J1 = tuple(
    ("gpio", 0, f"{first - pin}{row}") for first in (10, 3) for row in "-+" for pin in range(4)
)[:14]

BOARDS = {
    "icebreaker": Board(
        "iCEBreaker (iCE40 UP5K)",
        ICE40,
        "icebreaker.ICEBreakerPlatform",
        "--up5k --package sg48",
        _pmods(0, 1),
        "iceprog",
    ),
    **{
        "ulx3s" if size == 85 else f"ulx3s-{size}f": Board(
            f"ULX3S (ECP5-{size}F)",
            ECP5,
            f"ulx3s.ULX3S_{size}F_Platform",
            f"--{size}k --package CABGA381 --speed 6",
            _ULX3S_J1,
            "openFPGALoader -b ulx3s",
            "hdmi",
        )
        for size in (85, 45, 25, 12)
    },
    "arty": Board(
        "Arty A7-35T",
        XC7,
        "arty_a7.ArtyA7_35Platform",
        "xc7a35ticsg324-1L",
        _pmods(1, 2),
        "vivado -mode batch -source",
    ),
}
