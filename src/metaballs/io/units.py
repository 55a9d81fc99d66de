"""What a length of 1 can stand for."""

MILLIMETRES = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}


def require_unit(unit: str) -> None:
    if unit not in MILLIMETRES:
        raise ValueError(f"unknown unit {unit!r}; choose from {', '.join(MILLIMETRES)}")
