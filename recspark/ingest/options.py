"""Where an input is and how it is written."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from recspark.ingest.source import Spelling
from recspark.ingest.values import TIME_UNITS
from recspark.settings import Settings, setting

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_STRPTIME = re.compile(r"[^%]*(%[aAbBdfHIjmMpSyYzZ%][^%]*)+")
_SMALL_BYTES = 32 << 20
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Input(Settings):
    path: str | None = setting(None, "a file, folder or glob")
    table: str | None = setting(None, "a catalog table, in place of a path")
    format: str | None = setting(None, "csv, json, parquet, orc, or any Spark source, such as jdbc")
    option: dict[str, str] = setting(
        {}, "an option of the Spark source; ${NAME} is read from the environment"
    )
    column: dict[str, str] = setting(
        {}, "the column for a role, by header or by number, or none: user=member, time=none"
    )
    header: bool | None = setting(None, "whether delimited text has a header; found by default")
    separator: str | None = setting(None, "what separates columns; found by default")
    list_separator: str | None = setting(None, "what separates tags or genres; found by default")
    encoding: str = setting("utf-8", "the text's encoding, such as latin-1, gbk or utf-16")
    time_format: str | None = setting(None, f"a strptime format, or one of {', '.join(TIME_UNITS)}")
    multiline: bool = setting(False, "read each file whole, for line breaks inside quoted cells")
    max_bad_share: float = setting(
        0.0, "the share of malformed rows to set aside in a rejects table", at_least=0, at_most=1
    )

    def conflicts(self) -> Iterator[str]:
        if self.path and self.table:
            yield "give a path or a table, not both."
        if not (self.path or self.table or (self.format and self.option)):
            yield "give a path, a table, or a format with its options."
        try:
            "".encode(self.encoding)
            codecs.lookup(self.encoding)
        except LookupError:
            yield f"encoding {self.encoding} is unknown. Try utf-8, latin-1, cp1252, gbk or utf-16."
        if self.time_format not in (None, *TIME_UNITS) and not _STRPTIME.fullmatch(
            str(self.time_format)
        ):
            yield f"time_format must be like %d/%m/%Y, or one of {', '.join(TIME_UNITS)}."
        for name in ("separator", "list_separator"):
            if getattr(self, name) in ("", '"', "\n", "\r"):
                yield f"{name} cannot be {getattr(self, name)!r}."
        for value in self.option.values():
            for variable in _VARIABLE.findall(value):
                if variable not in os.environ:
                    yield f"the environment variable {variable} is not set."

    def spark_options(self) -> dict[str, str]:
        return {
            name: _VARIABLE.sub(lambda found: os.environ[found[1]], value)
            for name, value in self.option.items()
        }

    def column_separator(self) -> str | None:
        return self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)

    def is_small_local_file(self) -> bool:
        path = self.path or ""
        return os.path.isfile(path) and os.path.getsize(path) < _SMALL_BYTES

    def spelling(self, from_text: bool) -> Spelling:
        return Spelling(from_text, self.list_separator, self.time_format)
