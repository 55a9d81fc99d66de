"""The GPU runtime, and the field loops that its renderers share, round the CPU's formulas."""
