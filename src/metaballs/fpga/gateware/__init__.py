"""The hardware, in Amaranth. Nothing else in the package imports Amaranth on loading."""

from metaballs.extras import require

require("amaranth", "fpga", "making hardware")
