"""Telling the user things. The command's help imports this, so it imports nothing heavy."""

import sys


def counted(count: int, noun: str) -> str:
    """Such as "1 ball" or "1,200 balls"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def say(message: str) -> None:
    """A note goes to stderr, which leaves stdout to results."""
    print(message, file=sys.stderr)
