"""Keeps credentials out of messages and manifests. A value is secret unless known not to be."""

import re
from collections.abc import Iterable, Mapping

HIDDEN = "***"
_HARMLESS_NAMES = re.compile(
    r"""user|driver|fetchsize|batchsize|numPartitions|partitionColumn|(lower|upper)Bound
    |versionAsOf|timestampAsOf|snapshot-id|branch|pathGlobFilter|(date|timestamp)Format
    |spark\.(app\.name|log\.level|local\.dir|sql\.catalogImplementation|sql\.session\.timeZone)
    |spark\.[\w.]*\.(memory|memoryOverhead|cores|instances|partitions|host|port|python)
    |spark\.jars\.packages|spark\.[\w.]*\.extraClassPath""",
    re.IGNORECASE | re.VERBOSE,
)
_ADDRESS_NAMES = re.compile(
    r"path|url|spark\.(master|jars|files|archives|[\w.]*\.(dir|defaultFS|endpoint))", re.IGNORECASE
)
_SQL_NAMES = ("dbtable", "query", "preparequery", "sessioninitstatement")
_TABLE_NAME = re.compile(r"[\w.]+")
# What an address begins with, up to where a parameter could start.
_ADDRESS = re.compile(r"jdbc:\w+:(//[\w.-]+(:\d+)?(/[\w.-]*)?(?=[?;]|$))?|(?!jdbc:)[^?;#]*")
# On Azure, what stands before the @ is a container.
_CREDENTIALS = re.compile(r"(?<=://)(?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://).*(?=@)")
# The words of a value, apart from the names of its parameters.
_PIECES = re.compile(r"[^\s&;?@:/,={}]++(?!\s*=)")
_SHORTEST = 4


def shown(name: str, value: str) -> str:
    """Return as much of an option's value as is known to be harmless."""
    is_table = name.lower() == "dbtable" and _TABLE_NAME.fullmatch(value)
    if value.lower() in ("", "true", "false") or is_table or _HARMLESS_NAMES.fullmatch(name):
        return value
    if not _ADDRESS_NAMES.fullmatch(name):
        return HIDDEN
    if name != "url" and not re.match(r"\w[\w+.-]+:", value):
        return value
    if name == "url" and not re.match(r"jdbc:|\w+://", value):
        return HIDDEN
    if not value.startswith("jdbc:"):
        value = _CREDENTIALS.sub(HIDDEN, value)
    start = found[0] if (found := _ADDRESS.match(value)) else ""
    # In a path, a question mark with no parameter after it is a wildcard.
    is_glob = name == "path" and not value.startswith("jdbc:") and "=" not in value[len(start) :]
    return value if start == value or is_glob else start + HIDDEN


class Secrets:
    """The values of some options that may be credentials, to be struck out wherever they appear."""

    def __init__(self, option_sets: Iterable[Mapping[str, str]] = ()) -> None:
        self._wholes: dict[str, str] = {}
        self._pieces: dict[str, str] = {}
        for name, value in (option for options in option_sets for option in options.items()):
            if (harmless := shown(name, value)) != value:
                self._wholes[value] = harmless
                # SQL is made of the same words as the messages about it.
                words = [] if name.lower() in _SQL_NAMES else _PIECES.findall(value)
                words += re.findall(r"(?<==)\s*([^&;]+)", value) if words else []
                self._pieces |= {word: HIDDEN for word in words if word not in harmless}

    def hide(self, text: str) -> str:
        """For recspark's own messages, which quote a value whole or not at all."""
        return _replaced(text, self._wholes)

    def hide_all_traces(self, text: str) -> str:
        """For what Spark, Java or a driver says, which may quote any part of a value."""
        return _replaced(text, self._pieces | self._wholes)


def _replaced(text: str, replacements: Mapping[str, str]) -> str:
    # Striking out a value as short as "2" would garble the message, and betray the value.
    for value in sorted(replacements, key=len, reverse=True):
        if len(value) >= _SHORTEST:
            text = text.replace(value, replacements[value])
    return text
