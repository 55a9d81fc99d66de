"""A quick refusal for work that cannot fit in memory."""

SURELY_FITS = 2**29


def free_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().available)


def fits(needed: float) -> bool:
    return needed <= SURELY_FITS or needed <= free_memory()


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise `ValueError` unless this many bytes are free."""
    if not fits(needed):
        free = free_memory()
        raise ValueError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory,"
            f" and {free / 1e9:,.1f} GB is free; {remedy}"
        )
