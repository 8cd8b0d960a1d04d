"""Parameters declared once, as dataclass fields; flags and TOML keys are derived from them."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from recspark.errors import ConfigError, unknown, worded

MAX_K = 1000

_BOUNDS = {"at_least": "ge", "above": "gt", "at_most": "le"}
# What a value ought to be, by the type of pydantic's error.
_WANTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a number",
    "string_type": "text",
    "tuple_type": "a list",
    "dict_type": "a table of names and values",
    "literal_error": "one of {choices}",
    "greater_than_equal": "at least {at_least}",
    "greater_than": "above {above}",
    "less_than_equal": "at most {at_most}",
}
_SHORT_WORD = re.compile(r"[\w.,+-]{0,20}")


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


@cache
def _validator(declared: Field[Any]) -> Any:
    # Imported here, so that --help and the executors, which see only checked values, go without.
    import pydantic

    outer, inner = value_type(declared)
    rules = declared.metadata
    bounds = {bound: rules[rule] for rule, bound in _BOUNDS.items() if rule in rules}
    entry: Any = Annotated[inner, pydantic.Field(**bounds)]
    if "choices" in rules:
        entry = Literal[tuple(rules["choices"])]
    containers: dict[type, Any] = {dict: dict[str, entry], tuple: tuple[entry, ...]}
    hint = containers.get(outer, entry)
    return pydantic.TypeAdapter(hint, config=pydantic.ConfigDict(strict=True, allow_inf_nan=False))


def _plain(value: Any) -> Any:
    """Turn NumPy's numbers into Python's, and a list into a tuple."""
    if isinstance(value, dict):
        return {name: e.item() if _is_numpy_scalar(e) else e for name, e in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return value.item() if _is_numpy_scalar(value) else value


def _is_numpy_scalar(value: Any) -> bool:
    return getattr(value, "shape", None) == ()


def _mistakes(declared: Field[Any], value: Any) -> Iterator[str]:
    if value_type(declared)[0] is dict and isinstance(value, dict) and not value:
        return
    from pydantic import ValidationError

    try:
        _validator(declared).validate_python(value)
    except ValidationError as error:
        rules = {**declared.metadata, "choices": ", ".join(declared.metadata.get("choices", ()))}
        for mistake in error.errors():
            wanted = _WANTED.get(mistake["type"], "another value").format_map(rules)
            subject = f"each entry of {flag(declared.name)}" if mistake["loc"] else None
            # Free text may be a password, so only a number or a mistyped word is repeated.
            is_free_text = value_type(declared)[1] is str and "choices" not in declared.metadata
            given = mistake["input"]
            is_harmless = not is_free_text and _SHORT_WORD.fullmatch(str(given))
            instead = f", not {given!r}" if is_harmless else ""
            yield f"{subject or flag(declared.name)} must be {wanted}{instead}."


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A frozen group of parameters that checks itself and reports all its mistakes at once."""

    def __post_init__(self) -> None:
        problems: list[str] = []
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not declared.default:
                object.__setattr__(self, declared.name, _plain(value))
                problems += _mistakes(declared, getattr(self, declared.name))
        if problems := problems or list(self.conflicts()):
            raise ConfigError(*dict.fromkeys(problems))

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
        if wanted not in (bool, int, float):
            return text
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(wanted).validate_python(text)
        except ValidationError:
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
        "partitions of the users; by default about one per 5 million rows and uses of tags",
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


def flag_name(*words: str) -> str:
    """Return the flag of a setting, or of an input's option."""
    return "--" + "-".join(word for word in words if word != "path").replace("_", "-")


def flag(*words: str, value: Any = None, in_python: str | None = None) -> str:
    """Name a setting in a message, as its reader would write it.

    `words` are a setting's name, or an input's kind and one of its options, of which `path` stands
    for the input itself. The Python API takes DataFrames and has no reading options, so a message
    that names one gives what to do there as `in_python`.
    """
    key = ".".join(["inputs", *words] if len(words) > 1 else words).removesuffix(".path")
    typed, argument = flag_name(*words), words[0]
    if value is not None:
        entries = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else [value]
        typed += "" if value is True else " " + shlex.join(map(_as_typed, entries))
        key, argument = f"{key} = {_as_toml(value)}", f"{argument}={value!r}"
    if words[1:] not in ((), ("path",)):
        argument = f"a change to the {words[0]} DataFrame"
    return worded(typed, key, in_python or argument)


def _as_typed(value: Any) -> str:
    return "no" if value is False else str(value)


def _as_toml(value: Any) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    keys = (name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _as_toml(name) for name in value)
    pairs = zip(keys, map(_as_toml, value.values()), strict=True)
    return "{ " + ", ".join(f"{key} = {entry}" for key, entry in pairs) + " }"
