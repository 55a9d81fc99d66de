"""A Vivado project for the Arty. No tool on PyPI places and routes its chip."""

from pathlib import Path

from metaballs.fpga.boards import Board
from metaballs.fpga.design import Design
from metaballs.fpga.exporting import modules
from metaballs.fpga.flows import NAME

_CONSTRAINTS = """\
create_clock -name crystal -period {period:g} [get_ports crystal]
set_property CFGBVS VCCO [current_design]
set_property CONFIG_VOLTAGE 3.3 [current_design]
"""
_SCRIPT = """\
# {design}, for the {board.title}.
# Run: vivado -mode batch -source {name}.tcl
cd [file dirname [file normalize [info script]]]
create_project -force {name} vivado -part {board.chip}
add_files {name}.v
add_files -fileset constrs_1 {name}.xdc
set_property top {name} [current_fileset]
launch_runs impl_1 -to_step write_bitstream
wait_on_run impl_1
if {{[get_property STATS.WNS [get_runs impl_1]] < 0}} {{
    error "The design misses timing. Use fewer balls or a smaller screen."
}}
file copy -force vivado/{name}.runs/impl_1/{name}.bit {name}.bit
"""


def project(design: Design, board: Board, folder: Path) -> list[Path]:
    """Add to the pins that `synthesize` left in the folder. Gives the files, the script first."""
    from metaballs.fpga.gateware.top import Top

    script, source, constraints = (folder / f"{NAME}.{ending}" for ending in ("tcl", "v", "xdc"))
    script.write_text(_SCRIPT.format(design=design, board=board, name=NAME))
    source.write_text(modules(Top(design, board), NAME))
    clock = _CONSTRAINTS.format(period=1000 / board.crystal)
    constraints.write_text(constraints.read_text() + clock)
    return [script, source, constraints]
