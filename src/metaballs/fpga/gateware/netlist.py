"""Hardware as RTLIL text, which Yosys reads.

Amaranth would write a module for each unit. They are all alike, so here there is one, used many
times: the Verilog stays short, and the unit is synthesised or compiled only once.
"""

from pathlib import Path

from amaranth.back import rtlil
from amaranth.hdl import ClockSignal, Instance, Value
from amaranth.lib import wiring

from metaballs.fpga.tools import yowasp


class _SharedUnit:
    """Stands where Amaranth has a platform, and swaps each unit for a use of one module."""

    def __init__(self, name: str) -> None:
        self.name, self.text = name, ""

    def get_unit(self, unit: wiring.Component) -> Instance:
        self.text = self.text or rtlil.convert(unit, self.name, emit_src=False)
        ports = [
            ("i" if member.flow == wiring.In else "o", name, Value.cast(value))
            for (name,), member, value in unit.signature.flatten(unit)
        ]
        unit._MustUse__used = True  # Or Amaranth warns that it was never elaborated.
        return Instance(self.name, ("i", "clk", ClockSignal()), ("i", "rst", 0), *ports)


def yosys(top: wiring.Component, name: str, script: list[str], folder: Path, doing: str) -> None:
    """Run a script on two flat modules, NAME and NAME_unit."""
    platform = _SharedUnit(unit := f"{name}_unit")
    text = rtlil.convert(top, name, platform, emit_src=False)
    (source := folder / f"{name}.il").write_text(text + platform.text)
    reading = [
        f"read_rtlil {source.name}",
        f"hierarchy -top {name}",
        f"setattr -mod -set keep_hierarchy 1 {unit}",
        "proc",
        "flatten -noscopeinfo -separator _",
    ]
    (folder / f"{name}.ys").write_text("\n".join([*reading, *script, ""]))
    yowasp("yosys", [f"{name}.ys"], folder, doing)
