"""How a field looks. `catalog` has every style by its name."""
