"""Parameters declared once, as dataclass fields; flags and TOML keys are derived from them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Self, get_args, get_origin

from recspark.errors import ConfigError, unknown

MAX_K = 1000

_ACCEPTED: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    tuple: ((tuple, list), "a list"),
    dict: (dict, "a table of names and values"),
    object: (object, "a value"),
}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def setting(default: Any, doc: str, **rules: Any) -> Any:
    """Declare a parameter. `rules` are `choices`, `at_least`, `above` and `at_most`."""
    metadata = {"doc": doc, **rules}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def value_type(declared: Field[Any]) -> tuple[type, type]:
    """Return a field's type and the type of its entries; for a scalar they are the same."""
    hint: Any = declared.type
    if isinstance(hint, UnionType):
        hint = next(option for option in get_args(hint) if option is not NoneType)
    container = get_origin(hint)
    if container is None:
        return hint, hint
    return container, get_args(hint)[1 if container is dict else 0]


def _is_a(value: object, wanted: type) -> bool:
    if not isinstance(value, _ACCEPTED[wanted][0]) or (
        isinstance(value, bool) and wanted in (int, float)
    ):
        return False
    return not isinstance(value, float) or math.isfinite(value)


def _unmet(declared: Field[Any], value: Any) -> str | None:
    """Return what the value ought to be, if it is not."""
    if value is None and declared.default is None:
        return None
    outer, inner = value_type(declared)
    if not _is_a(value, outer):
        return _ACCEPTED[outer][1]
    rules = declared.metadata
    for entry in value.values() if outer is dict else value if outer is tuple else [value]:
        if not _is_a(entry, inner):
            return f"made of entries that are each {_ACCEPTED[inner][1]}"
        if "choices" in rules and entry not in rules["choices"]:
            return "one of " + ", ".join(rules["choices"])
        if "at_least" in rules and entry < rules["at_least"]:
            return f"at least {rules['at_least']}"
        if "above" in rules and entry <= rules["above"]:
            return f"above {rules['above']}"
        if "at_most" in rules and entry > rules["at_most"]:
            return f"at most {rules['at_most']}"
    return None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A frozen group of parameters that checks itself and reports all its mistakes at once."""

    def __post_init__(self) -> None:
        problems = [
            f"{declared.name} must be {wanted}, not {getattr(self, declared.name)!r}."
            for declared in fields(self)
            if (wanted := _unmet(declared, getattr(self, declared.name)))
        ] or list(self.conflicts())
        if problems:
            raise ConfigError(*problems)

    def conflicts(self) -> Iterator[str]:
        """Yield the mistakes that the fields' own rules cannot express."""
        yield from ()

    @classmethod
    def names(cls) -> list[str]:
        return [declared.name for declared in fields(cls)]

    @classmethod
    def parse(cls, name: str, text: str) -> Any:
        """Read one typed-in value of a field. Text that does not fit is left for the checks."""
        wanted = next((value_type(d)[1] for d in fields(cls) if d.name == name), str)
        if wanted is bool:
            return _TRUTH.get(text.lower(), text)
        with suppress(ValueError):
            return wanted(text) if wanted in (int, float) else text
        return text

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Build from a config table, refusing unknown keys."""
        names = cls.names()
        problems = [unknown("key", key, names) for key in values if key not in names]
        try:
            built = cls(**{key: value for key, value in values.items() if key in names})
        except ConfigError as error:
            raise ConfigError(*problems, *error.args) from None
        if problems:
            raise ConfigError(*problems)
        return built


@dataclass(frozen=True, kw_only=True)
class Resources(Settings):
    """How the work is divided. No value here changes a result."""

    partitions: int | None = setting(
        None,
        "number of user shards; by default about one per 5 million rows and uses of tags",
        at_least=1,
        at_most=50_000,
    )
    block_mb: float = setting(
        64.0,
        "megabytes of the item side that are built and shipped at a time",
        above=0,
        at_most=1024,
    )


@dataclass(frozen=True, kw_only=True)
class Cut(Settings):
    """Where lists and history end."""

    k: int = setting(10, "entries in each list", at_least=1, at_most=MAX_K)
    as_of: str | None = setting(
        None, "leave out events after this time (ISO 8601 or Unix time); by default the newest"
    )


def flag(*words: str) -> str:
    """Spell a setting, or an input's option, as on the command line."""
    return "--" + "-".join(words).replace("_", "-")
