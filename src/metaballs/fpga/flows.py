"""The steps from a design to a bitstream, each in a working folder, and what the tools report."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from metaballs.fpga.boards import Board
from metaballs.fpga.design import Design
from metaballs.fpga.retiming import retime
from metaballs.fpga.tools import yowasp

NAME = "metaballs"
RAM = "block RAMs"
_CROSSING_CLOCKS = 2
"""The shift clocks that `Serializer` allows to a path from the core's clock."""


class Use(NamedTuple):
    used: int
    available: int


class Reached(NamedTuple):
    """The fastest clocks that a routed design allows, in MHz."""

    core: float
    shift: float | None = None
    """DVI's, with the paths that cross to it."""

    def limit(self, design: Design) -> float:
        """The fastest core clock that keeps both within theirs."""
        return min(self.core, self.shift / design.shift_ratio) if self.shift else self.core


_NEXTPNR_NAMES = {
    "ICESTORM_LC": "logic cells",
    "ICESTORM_RAM": RAM,
    "ICESTORM_DSP": "multipliers",
    "MULT18X18D": "multipliers",
    "TRELLIS_COMB": "LUTs",
    "TRELLIS_FF": "flip-flops",
    "DP16KD": RAM,
}
_ARTY = {
    "LUTs": (
        20_800,
        {f"LUT{inputs}": 1 for inputs in range(1, 7)}
        | dict(INV=1, SRL16E=1, SRLC32E=1, RAM32M=4, RAM64M=4, RAM32X1D=2, RAM64X1D=2)
        | dict(RAM128X1D=4, RAM32X1S=1, RAM64X1S=1, RAM128X1S=2, RAM256X1S=4),
    ),
    "flip-flops": (41_600, dict(FDRE=1, FDSE=1, FDCE=1, FDPE=1)),
    RAM: (100, dict(RAMB18E1=1, RAMB36E1=2)),
    "multipliers": (90, dict(DSP48E1=1)),
}
"""What the chip has, and how much of that each of Yosys's cells takes. A RAM is 18 kbit."""


def synthesize(design: Design, board: Board, folder: Path) -> dict[str, Use]:
    """Write the netlist and the pins, and find what they need of the chip."""
    from metaballs.fpga.gateware.netlist import yosys
    from metaballs.fpga.gateware.top import Top

    family = board.family
    (folder / f"{NAME}.{family.pins_file}").write_text(board.constraints(design))
    # In an ECP5's block RAM a table would be slower. What asks for that RAM still gets it.
    options = " -nobram" if family.name == "ecp5" and not design.buffer else ""
    if family.name == "ice40":  # It is short of logic, and its clocks are slow anyway.
        design = replace(design, multipliers=True)
    script = [
        "scratchpad -copy abc9.script.flow3 abc9.script",  # It saves up to a tenth of the LUTs.
        f"{family.synthesis}{options} -top {NAME}",
        "setattr -mod -unset keep_hierarchy",
        "flatten -noscopeinfo",
        "opt_clean -purge",
        f"tee -q -o cells.json stat -json -top {NAME}",
    ]
    if family.bitstream:
        script.append(f"write_json {NAME}.json")
    yosys(Top(design, board), NAME, script, folder, f"Synthesising {design}")
    if family.name == "ecp5":
        retime(folder / f"{NAME}.json", NAME)
    if family.bitstream:
        return _uses(_nextpnr(design, board, folder, ["--pack-only"], "Packing"))
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    return {
        name: Use(sum(cost * cells.get(cell, 0) for cell, cost in costs.items()), available)
        for name, (available, costs) in _ARTY.items()
    }


def route(design: Design, board: Board, folder: Path, seed: int) -> Reached:
    """Place and route."""
    output = "--asc" if board.family.name == "ice40" else "--textcfg"
    options = [output, f"{NAME}.txt", "--seed", str(seed), "--timing-allow-fail"]
    options += ["--placer-heap-timingweight", "30"]  # The usual 10 lets a unit spread too far.
    report = _nextpnr(design, board, folder, options, f"Placing and routing {design}")
    clocks = sorted(report["fmax"].values(), key=lambda clock: clock["constraint"])
    if not design.dvi:
        return Reached(min(clock["achieved"] for clock in clocks))
    core, shift = (clock["achieved"] for clock in clocks)
    # nextpnr reports the longest path between two clocks, but holds it to no limit.
    crossing = max(
        sum(step["delay"] for step in path["path"])
        for path in report["critical_paths"]
        if path["from"] != path["to"] and "<async>" not in (path["from"], path["to"])
    )
    return Reached(core, min(shift, _CROSSING_CLOCKS * 1000 / crossing))


def pack(board: Board, folder: Path) -> Path:
    """The bitstream of what was routed last."""
    bitstream = f"{NAME}{board.family.bitstream}"
    tool, *options = ["icepack"] if board.family.name == "ice40" else ["ecppack", "--compress"]
    yowasp(tool, [*options, f"{NAME}.txt", bitstream], folder, "Writing the bitstream")
    return folder / bitstream


def needed_clock(design: Design, board: Board) -> float:
    """The standard's clock or the PLL's, whichever is the faster."""
    return max(design.megahertz, board.clock(design))


def _nextpnr(design: Design, board: Board, folder: Path, options: list[str], doing: str) -> Any:
    kind = board.family.pins_file
    files = ["--json", f"{NAME}.json", f"--{kind}", f"{NAME}.{kind}", "--report", "report.json"]
    arguments = [*board.chip.split(), *files, "--freq", str(needed_clock(design, board)), *options]
    yowasp(f"nextpnr_{board.family.name}", arguments, folder, doing)
    return json.loads((folder / "report.json").read_text())


def _uses(report: Any) -> dict[str, Use]:
    uses = report["utilization"]
    return {name: Use(**uses[cell]) for cell, name in _NEXTPNR_NAMES.items() if cell in uses}
