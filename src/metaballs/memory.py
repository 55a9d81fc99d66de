"""How much this process may use, and a quick refusal for work that cannot fit in memory.

Control groups are read here because psutil ignores them, and loky reads only the root group. Both
would miss the limit of a Slurm job or a systemd unit.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

SURELY_FITS = 2**29

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def group_limits(controller: str, new: list[str], old: list[str]) -> Iterator[list[str]]:
    """The words in these files, for each of Linux's control groups that limits this process.

    That is how containers and batch systems set their quotas. The files have one set of names in
    version 2 and another in version 1, and the first word is the limit.
    """
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controllers, own in (line.split(":", 2) for line in lines):
        if controllers and controller not in controllers.split(","):
            continue
        root, names = (_GROUPS / controller, old) if controllers else (_GROUPS, new)
        for group in (path := Path(own.lstrip("/")), *path.parents):
            with suppress(OSError):
                words = " ".join((root / group / name).read_text() for name in names).split()
                if words[0].isdecimal():
                    yield words


def free_memory() -> int:
    import psutil

    free = psutil.virtual_memory().available
    if psutil.LINUX and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        free = min(free, cap - psutil.Process().memory_info().vms)
    new, old = ["memory.max", "memory.stat"], ["memory.limit_in_bytes", "memory.stat"]
    for limit, *counts in group_limits("memory", new, old):
        # A group's own total would count the cache of files, which gives way.
        uses = dict(zip(counts[::2], counts[1::2], strict=True))
        free = min(free, int(limit) - int(uses.get("anon") or uses.get("total_rss") or 0))
    return int(free)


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
