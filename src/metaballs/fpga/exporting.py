"""The core as Verilog, for any maker's tools."""

import re
from typing import TYPE_CHECKING

from metaballs.checks import quoted
from metaballs.fpga.design import Design, require_design
from metaballs.fpga.tmds import TMDS_CLOCKS
from metaballs.io.output import PathLike, by_ending, drafting, require_folder, scratch

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

_HEADING = """\
// {design}.
// Made by metaballs. clk is {design.megahertz:g} MHz; rst is synchronous and active high.
// write__address is 8 * ball + register: 0 x, 1 y, 2 vx, 3 vy, 4 radius, in eighths of a pixel.
// A word passes when write__valid and write__ready are both high.
{dvi}
// Operands are widened by Verilog's own rules, and a limit may be 0.
/* verilator lint_off WIDTH */
/* verilator lint_off UNSIGNED */
"""
_DVI = f"// Each tmds_ word comes {TMDS_CLOCKS} clocks after its colour. Send bit 0 first.\n"


def verilog(design: Design, path: PathLike | None = None, *, name: str = "metaballs") -> str:
    """One self-contained file of Verilog-2005. Its top module is `name`."""
    from metaballs.fpga.gateware.core import Core

    require_design(design)
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(
            f"name must be letters, digits and _, with no digit first, not {quoted(name)}"
        )
    if path is not None:
        by_ending(path, dict.fromkeys((".v", ".sv")), "save Verilog as")
        require_folder(path)
    heading = _HEADING.format(design=design, dvi=_DVI if design.dvi else "")
    text = heading + modules(Core(design), name)
    if path is not None:
        with drafting(path) as draft:
            draft.write_text(text)
    return text


def modules(top: Component, name: str) -> str:
    from metaballs.fpga.gateware.netlist import yosys

    # Marked as the top, it would take that place from the design that it is put in.
    unmark = "setattr -mod -unset keep_hierarchy -unset top"
    script = [unmark, "memory_collect", "opt_clean", "write_verilog top.v"]
    with scratch() as folder:
        yosys(top, name, script, folder, "Writing Verilog")
        return (folder / "top.v").read_text()
