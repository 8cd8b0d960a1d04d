"""The errors that users see. Each names a cause and a cure, and has its own exit code."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum

# Unicode sets these three aside for a program's own use, so users' text does not hold them.
_OPEN, _OR, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
WORDINGS = f"{_OPEN}([^{_OR}]*){_OR}([^{_OR}]*){_OR}([^{_CLOSE}]*){_CLOSE}"


class Interface(IntEnum):
    """How the user gave their settings. The value is the interface's group in WORDINGS."""

    FLAGS = 1
    CONFIG = 2
    PYTHON = 3


def worded(flags: str, config: str, python: str) -> str:
    """Hold a phrase's wording for each interface, until `spelt` knows who is reading."""
    wordings = (
        spelt(text, at) for text, at in zip((flags, config, python), Interface, strict=True)
    )
    return _OPEN + _OR.join(wordings) + _CLOSE


def spelt(text: str, interface: Interface) -> str:
    return re.sub(WORDINGS, lambda found: found[interface], text)


class RecsparkError(Exception):
    """A failure that recspark can explain. It holds one or more problems."""

    exit_code = 1

    def __str__(self) -> str:
        return spelt("\n".join(self.args), Interface.PYTHON)


class ConfigError(RecsparkError):
    """A flag, key or argument is wrong."""

    exit_code = 2


class DataError(RecsparkError):
    """An input is missing, malformed, ambiguous or past a limit."""

    exit_code = 3


class GateError(RecsparkError):
    """A run is so much worse than the published one that it was held back."""

    exit_code = 4


class SetupError(RecsparkError):
    """The machine or the cluster lacks something."""

    exit_code = 5


class ExportError(RecsparkError):
    """The folder's tables are published, but did not reach the database."""

    exit_code = 6


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, with the nearest known one, or all of them."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(names)}."
    return f"unknown {what} {name}. {hint}"
