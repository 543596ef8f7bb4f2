"""Text formatting of counts, periods and lists."""

import math
from collections.abc import Sequence


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return text such as "1 venue" or "1,200 venues". `plural` defaults to `singular` + "s"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_period(days: float) -> str:
    """Return `days` as whole days or, below 2, as hours rounded up."""
    if days >= 2:
        return format_count(round(days), "day")
    return format_count(math.ceil(days * 24), "hour")


def replace_control_characters(text: str) -> str:
    """Replace non-printable characters with spaces, to block terminal escape sequences."""
    return "".join(character if character.isprintable() else " " for character in text)


def join_names(names: Sequence[str], max_items: int = 4) -> str:
    """Return "a, b and c" or, above `max_items` names, "a, b, c and 2 more"."""
    if len(names) > max_items:
        names = [*names[: max_items - 1], f"{len(names) - max_items + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
