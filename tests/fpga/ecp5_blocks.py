"""Verilog models of the ECP5's block RAM and multiplier, of which Yosys has only the ports.

A word that is read while it is written is unknown, so a design that relies on it fails.
"""

import re


def pins(name, count):
    return ", ".join(f"{name}{bit}" for bit in reversed(range(count)))


INITIAL = [f"INITVAL_{row:02X}" for row in reversed(range(64))]
MODELS = f"""
module DP16KD_model(
  input {pins("DIA", 18)}, {pins("ADA", 14)}, CEA, OCEA, CLKA, WEA, RSTA, {pins("CSA", 3)},
  input {pins("DIB", 18)}, {pins("ADB", 14)}, CEB, OCEB, CLKB, WEB, RSTB, {pins("CSB", 3)},
  output {pins("DOA", 18)}, {pins("DOB", 18)});
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG";
  parameter RESETMODE = "", ASYNC_RESET_RELEASE = "", CSDECODE_A = "", CSDECODE_B = "", GSR = "";
  parameter CLKAMUX = "", CLKBMUX = "", WRITEMODE_A = "", WRITEMODE_B = "";
  parameter [319:0] {", ".join(f"{name} = 0" for name in INITIAL)};
  // A word has 1, 2 or 4 bytes of 9 bits. Only port A writes, and with 4 only port B reads.
  localparam BYTES = DATA_WIDTH_A / 9;
  wire [13:0] a = {{{pins("ADA", 14)}}}, b = {{{pins("ADB", 14)}}};
  wire [35:0] in = {{{pins("DIB", 18)}, {pins("DIA", 18)}}};
  wire [10:0] into = a[13:3] / BYTES * BYTES, from = b[13:3] / BYTES * BYTES;
  reg [20479:0] start = {{{", ".join(INITIAL)}}};
  reg [8:0] bytes [0:2047];
  reg [35:0] by_a = 0, by_b = 0, held = 0;
  integer i;
  initial for (i = 0; i < 2048; i = i + 1) bytes[i] = start[i / 2 * 20 + i % 2 * 9 +: 9];
  wire [3:0] writes = CEA && WEA ? (BYTES == 1 ? 1 : a[3:0]) : 0;
  always @(posedge CLKA) if (CEA) for (i = 0; i < BYTES; i = i + 1) begin
    by_a[9 * i +: 9] <= bytes[into + i];
    if (writes[i]) bytes[into + i] <= in[9 * i +: 9];
  end
  always @(posedge CLKB) if (CEB) for (i = 0; i < BYTES; i = i + 1)
    by_b[9 * i +: 9] <= writes[i] && from == into ? 9'bx : bytes[from + i];
  wire [35:0] read = BYTES == 4 ? by_b : {{by_b[17:0], by_a[17:0]}};
  always @(posedge CLKB) if (OCEA && OCEB) held <= read;
  wire registered = REGMODE_A == "OUTREG" && REGMODE_B == "OUTREG";
  assign {{{pins("DOB", 18)}, {pins("DOA", 18)}}} = registered ? held : read;
endmodule

module MULT18X18D_model(
  input {pins("A", 18)}, {pins("B", 18)}, {pins("C", 18)},
  input SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, CLK0, CE0, RST0, output {pins("P", 36)});
  parameter REG_OUTPUT_CLK = "NONE", REG_OUTPUT_CE = "", REG_OUTPUT_RST = "";
  wire [35:0] product = {{{pins("A", 18)}}} * {{{pins("B", 18)}}};
  reg [35:0] held = 0;
  always @(posedge CLK0) if (CE0) held <= RST0 ? 0 : product;
  assign {{{pins("P", 36)}}} = REG_OUTPUT_CLK == "CLK0" ? held : product;
endmodule
"""


def modelled(gates):
    """The netlist, with these in place of the empty cells."""
    return re.sub(r"(?m)^  (DP16KD|MULT18X18D) ", r"  \1_model ", gates) + MODELS
