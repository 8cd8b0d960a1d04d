"""The errors that users see. Each names a cause and a cure, and has its own exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecsparkError(Exception):
    """A failure that recspark can explain. It holds one or more problems."""

    exit_code = 1

    def __str__(self) -> str:
        return "\n".join(self.args)


class ConfigError(RecsparkError):
    """A flag, key or argument is wrong."""

    exit_code = 2


class DataError(RecsparkError):
    """An input is missing, malformed, ambiguous or past a limit."""

    exit_code = 3


class GateError(RecsparkError):
    """A run is so much smaller than the published one that it was held back."""

    exit_code = 4


class SetupError(RecsparkError):
    """The machine or the cluster lacks something."""

    exit_code = 5


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, with the nearest known one, or all of them."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(names)}."
    return f"unknown {what} {name}. {hint}"
