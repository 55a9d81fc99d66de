"""A quick refusal for work that cannot fit in memory."""

SURELY_FITS = 2**29


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise `ValueError` unless this many bytes are free."""
    if needed <= SURELY_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if needed > free:
        raise ValueError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory,"
            f" and {free / 1e9:,.1f} GB is free; {remedy}"
        )
