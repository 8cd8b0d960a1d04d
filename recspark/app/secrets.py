"""Keeps credentials out of messages and manifests."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

HIDDEN = "***"
_SECRET_WORD = r"pass(?:word|wd|phrase)?|pwd|secret|token|credential|key|sig(?:nature)?|auth|jaas"
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_IN_URLS = (
    re.compile(rf"(?:{_SECRET_WORD})\w*=(\{{[^}}]*\}}|[^&;\s]+)", re.IGNORECASE),
    re.compile(r"://[^/:@\s]*:([^/\s]+)@"),
    re.compile(r"jdbc:oracle:\w+:[^/@\s]+/(\S+)@"),
)


class Secrets:
    """The credentials found in some options, to be struck out wherever they appear."""

    def __init__(self, option_sets: Iterable[Mapping[str, str]] = ()) -> None:
        found = set()
        for options in option_sets:
            for name, value in options.items():
                if _SECRET_NAME.search(name) and value.lower() not in ("", "true", "false"):
                    found.add(value)
                found.update(secret for pattern in _IN_URLS for secret in pattern.findall(value))
        self._values = sorted(found, key=len, reverse=True)

    def hide(self, value: Any) -> Any:
        """Return text, or nested lists and tables of it, without the credentials."""
        if isinstance(value, dict):
            return {name: self.hide(entry) for name, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self.hide(entry) for entry in value]
        if isinstance(value, str):
            for secret in self._values:
                value = value.replace(secret, HIDDEN)
        return value
