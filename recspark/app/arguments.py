"""Flags, derived from the settings' declarations, and their translation into a config."""

import argparse
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, Field, fields
from typing import Any, NoReturn

from recspark.app.config import RUN_SETTINGS, merged
from recspark.errors import ConfigError, unknown
from recspark.ingest.options import Input
from recspark.inputs import INPUTS
from recspark.settings import Settings, flag_name, value_type

# These say where one input is, so they cannot be given for all inputs at once.
_OF_ONE_INPUT = ("table", "option", "column", "where")


class ArgumentParser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        # Argparse quotes the word that it could not place, which may be a password.
        message = re.sub(r"""((?:choice:|argument) )(?!'[a-z-]+')(['"]).*?\2""", r"\1***", message)
        raise ConfigError(f"{message}. See {self.prog} --help.")

    def refuse(self, words: list[str]) -> NoReturn:
        """Name the flags that nothing took, but not their values, which may be secret."""
        flags = [word.partition("=")[0] for word in words if word.startswith("--")]
        known = list(self._option_string_actions)
        raise ConfigError(
            *[unknown("option", name, known) for name in flags]
            or [f"a value belongs to no option. See {self.prog} --help."]
        )


class _Once(argparse.Action):
    """Refuses a second value, since dropping the first could lift a deny list unnoticed."""

    def __call__(self, parser: Any, namespace: Any, values: Any, name: str | None = None) -> None:
        if getattr(namespace, self.dest, values) != values:
            raise ConfigError(f"{name} is given twice, and takes one value.")
        setattr(namespace, self.dest, values)


def _add(group: Any, name: str, destination: str, declared: Field[Any], shown: bool = True) -> None:
    outer, inner = value_type(declared)
    doc = declared.metadata["doc"].replace("%", "%%")
    if declared.default not in (None, MISSING, (), False):
        doc += f" (default: {declared.default})"
    options: dict[str, Any] = {"metavar": "|".join(declared.metadata.get("choices", ())) or "VALUE"}
    if outer is dict:
        options = {"action": "extend", "nargs": "+", "metavar": "NAME=VALUE"}
    elif outer is tuple:
        options |= {"action": "extend", "nargs": "+"}
    elif declared.name in ("table", "where"):
        options["action"] = _Once
    elif declared.default is False:
        options = {"action": "store_const", "const": "yes"}
    elif inner is bool:
        options = {"nargs": "?", "const": "yes", "metavar": "yes|no"}
        group.add_argument(
            f"--no-{name[2:]}",
            dest=destination,
            action="store_const",
            const="no",
            default=argparse.SUPPRESS,
            help=argparse.SUPPRESS,
        )
    group.add_argument(
        name,
        dest=destination,
        default=argparse.SUPPRESS,
        help=doc if shown else argparse.SUPPRESS,
        **options,
    )


def add_settings(parser: argparse.ArgumentParser, title: str, *groups: type[Settings]) -> None:
    section = parser.add_argument_group(title)
    for group in groups:
        for declared in fields(group):
            _add(section, flag_name(declared.name), declared.name, declared)


def add_inputs(parser: argparse.ArgumentParser, kinds: Iterable[str]) -> None:
    paths = parser.add_argument_group("inputs (a file, folder or glob)")
    reading = parser.add_argument_group(
        "reading",
        "For one input, put its name in front, as in --ratings-encoding. These always need it: "
        + "; ".join(
            f"--INPUT-{d.name}, {d.metadata['doc']}"
            for d in fields(Input)
            if d.name in _OF_ONE_INPUT
        ),
    )
    for kind in kinds:
        paths.add_argument(
            flag_name(kind),
            dest=f"{kind}.path",
            action="append",
            default=argparse.SUPPRESS,
            metavar="PATH",
            help=INPUTS[kind].doc,
        )
        for declared in fields(Input)[1:]:
            _add(
                reading,
                flag_name(kind, declared.name),
                f"{kind}.{declared.name}",
                declared,
                shown=False,
            )
    for declared in fields(Input)[1:]:
        if declared.name not in _OF_ONE_INPUT:
            _add(reading, flag_name(declared.name), f"every.{declared.name}", declared)


def values_of(group: type[Settings], typed: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values that were typed for a group's flags."""
    values: dict[str, Any] = {}
    for declared in fields(group):
        name, outer = declared.name, value_type(declared)[0]
        if (text := typed.get(prefix + name)) is None:
            continue
        if outer is dict:
            if not all("=" in pair for pair in text):
                words = [word for word in (prefix.rstrip("."), name) if word not in ("", "every")]
                raise ConfigError(f"{flag_name(*words)} takes NAME=VALUE.")
            pairs = (pair.split("=", 1) for pair in text)
            values[name] = {key: group.parse(name, value) for key, value in pairs}
        elif name == "path":
            values[name] = tuple(text)
        elif outer is tuple:
            values[name] = tuple(
                group.parse(name, entry) for word in text for entry in word.split(",")
            )
        else:
            values[name] = group.parse(name, text)
    return values


def with_flags(config: Mapping[str, Any], typed: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the flags that every job takes over a config."""
    for group in RUN_SETTINGS:
        config = merged(config, values_of(group, typed))
    own = {kind: values for kind in INPUTS if (values := values_of(Input, typed, f"{kind}."))}
    configured = config.get("inputs", {})
    if isinstance(configured, dict):
        shared = values_of(Input, typed, "every.")
        config = merged(
            config, {"inputs": {kind: shared | own.get(kind, {}) for kind in [*configured, *own]}}
        )
    for assignment in typed.get("set") or []:
        config = merged(config, _override(assignment))
    return dict(config)


def _override(assignment: str) -> dict[str, Any]:
    """Read KEY=VALUE as a line of TOML, where text needs no quotes."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise ConfigError("--set takes KEY=VALUE, as in --set jobs.main.k=20.")
    try:
        nested = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        nested = value
    for name in reversed(key.strip().split(".")):
        nested = {name: nested}
    return dict(nested)
