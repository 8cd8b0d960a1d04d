"""Where an input is and how it is written."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from recspark.ingest.values import TIME_UNITS
from recspark.settings import Settings, setting

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_STRPTIME = re.compile(r"[^%]*(%[aAbBdfHIjmMpSyYzZ%][^%]*)+")
_SMALL_BYTES = 32 << 20
_NO_SEPARATORS = ("", '"', "\n", "\r")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Location(Settings):
    """Where an input is."""

    path: tuple[str, ...] = setting((), "a file, folder or glob, or several")
    table: str | None = setting(None, "a catalog table, in place of a path")
    format: str | None = setting(None, "csv, json, parquet, orc, or any Spark source, such as jdbc")
    option: dict[str, str] = setting(
        {}, "an option of the Spark source; ${NAME} is read from the environment"
    )

    def __post_init__(self) -> None:
        path: object = self.path
        if isinstance(path, str):
            object.__setattr__(self, "path", (path,) if path else ())
        super().__post_init__()

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        if self.path and self.table:
            yield "give a path or a table, not both."
        if not (self.path or self.table or (self.format and self.option)):
            yield "give a path, a table, or a format with its options."
        for value in self.option.values():
            for variable in _VARIABLE.findall(value):
                if variable not in os.environ:
                    yield f"the environment variable {variable} is not set."

    def spark_options(self) -> dict[str, str]:
        return {
            name: _VARIABLE.sub(lambda found: os.environ[found[1]], value)
            for name, value in self.option.items()
        }

    def is_small_local_file(self) -> bool:
        return bool(self.path) and all(
            os.path.isfile(path) and os.path.getsize(path) < _SMALL_BYTES for path in self.path
        )


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Settings):
    """How to read the rows of any input, a DataFrame too."""

    column: dict[str, str] = setting(
        {}, "the column for a role, by header or by number, or none: user=member, time=none"
    )
    where: str | None = setting(None, "keep the rows for which this Spark SQL condition holds")
    list_separator: str | None = setting(None, "what separates tags or genres; found by default")
    time_format: str | None = setting(None, f"a strptime format, or one of {', '.join(TIME_UNITS)}")
    unrated: object = setting(None, 'the rating that means "not rated", such as -1, or none')
    max_bad_share: float = setting(
        0.0, "the share of malformed rows to set aside in a rejects table", at_least=0, at_most=1
    )

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        if self.time_format not in (None, *TIME_UNITS) and not _STRPTIME.fullmatch(
            str(self.time_format)
        ):
            yield f"time_format must be like %d/%m/%Y, or one of {', '.join(TIME_UNITS)}."
        if not isinstance(self.unrated, str | int | float | None):
            yield "unrated must be a number or a word."
        if self.list_separator in _NO_SEPARATORS:
            yield f"list_separator cannot be {self.list_separator!r}."


@dataclass(frozen=True, kw_only=True)
class Input(ReadOptions, Location):
    """An input of the command line, which may be text files."""

    header: bool | None = setting(None, "whether delimited text has a header; found by default")
    separator: str | None = setting(None, "what separates columns; found by default")
    encoding: str = setting("utf-8", "the text's encoding, such as latin-1, gbk or utf-16")
    multiline: bool = setting(False, "read each file whole, for line breaks inside quoted cells")

    def conflicts(self) -> Iterator[str]:
        yield from super().conflicts()
        try:
            "a".encode(self.encoding)
        except LookupError:
            yield f"encoding {self.encoding} is unknown. Try utf-8, latin-1, cp1252, gbk or utf-16."
        if self.separator in _NO_SEPARATORS:
            yield f"separator cannot be {self.separator!r}."

    def lines_are_bytes(self) -> bool:
        """Say whether lines can be found without decoding the text, as they cannot in UTF-16."""
        return "a\n".encode(self.encoding).endswith(b"a\n")

    def column_separator(self) -> str | None:
        return self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)
