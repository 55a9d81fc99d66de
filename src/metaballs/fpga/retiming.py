"""Retiming an ECP5's netlist: flip-flops move into the block RAMs and multipliers that feed them.

Those blocks have output registers, which Yosys leaves unused. Without them a block takes most of
a clock of 1920x1080 to give its result. This way the core needs no maker's primitives.
"""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple


class _Register(NamedTuple):
    """How a block's output register is switched on."""

    outputs: str
    """A pattern for the ports that it holds."""
    parameters: dict[str, str]
    levels: dict[str, str]
    """Inputs to tie high or low."""
    clocks: tuple[str, ...]
    resets: tuple[str, ...] = ()
    """Inputs that must be unused, since they would clear it too."""


_REGISTERS = {
    "DP16KD": _Register(
        r"DO[AB]\d+",
        dict(REGMODE_A="OUTREG", REGMODE_B="OUTREG"),
        dict(OCEA="1", OCEB="1"),
        (),  # It is clocked with its port, and all RAM is in one clock's domain.
        ("RSTA", "RSTB"),
    ),
    "MULT18X18D": _Register(
        r"P\d+",
        dict(REG_OUTPUT_CLK="CLK0", REG_OUTPUT_CE="CE0", REG_OUTPUT_RST="RST0"),
        dict(CE0="1", RST0="0"),
        ("CLK0",),
    ),
}


def retime(netlist: Path, top: str) -> None:
    """Rewrite Yosys's JSON. A block is changed only if plain flip-flops alone read it."""
    whole = json.loads(netlist.read_text())
    cells, readers = whole["modules"][top]["cells"], defaultdict(list)
    for name, cell in cells.items():
        for port, nets in cell["connections"].items():
            if cell["port_directions"][port] == "input":
                for net in nets:
                    readers[net].append(name)
    for block in [cell for cell in cells.values() if cell["type"] in _REGISTERS]:
        register, wires = _REGISTERS[block["type"]], block["connections"]
        ports = [port for port in wires if re.fullmatch(register.outputs, port)]
        fed = {port: names for port in ports if (names := readers[wires[port][0]])}
        plain = all(len(names) == 1 and _is_plain(cells[names[0]]) for names in fed.values())
        if plain and all(wires[port] == ["0"] for port in register.resets):
            _absorb(block, register, {port: cells.pop(name) for port, (name,) in fed.items()})
    netlist.write_text(json.dumps(whole))


def _is_plain(cell: Any) -> bool:
    """Whether it is a flip-flop with no enable and no reset."""
    wires = cell["connections"]
    return cell["type"] == "TRELLIS_FF" and wires["LSR"] == ["0"] and "CE" not in wires


def _absorb(block: Any, register: _Register, flip_flops: dict[str, Any]) -> None:
    inputs = {port: [level] for port, level in register.levels.items()}
    for port, flip_flop in flip_flops.items():
        block["connections"][port] = flip_flop["connections"]["Q"]
        inputs |= dict.fromkeys(register.clocks, flip_flop["connections"]["CLK"])
    block["parameters"] |= register.parameters
    block["connections"] |= inputs
    block["port_directions"] |= dict.fromkeys(inputs, "input")
