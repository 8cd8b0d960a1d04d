"""Tells a file's format from its first bytes."""

import re

from recspark.errors import DataError

_UNREADABLE = {
    b"PK\x03\x04": "is a zip archive or an Excel workbook. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "is compressed with gzip. End its name in .gz",
}


def format_of(origin: str, head: bytes) -> str:
    for magic, problem in _UNREADABLE.items():
        if head.startswith(magic):
            raise DataError(f"{origin} {problem}.")
    if head.startswith(b"PAR1"):
        return "parquet"
    if re.match(rb"ORC[^\w ,;\t]|ORC$", head) or origin.lower().endswith(".orc"):
        return "orc"
    return "json" if re.match(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"', head) else "csv"
