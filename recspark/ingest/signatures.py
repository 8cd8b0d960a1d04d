"""Tells a file's format from its first bytes."""

import re

from recspark.errors import DataError

_UNREADABLE = {
    b"PK\x03\x04": "is a zip archive or an Excel workbook. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "is compressed with gzip. End its name in .gz",
    b"BZh91AY&SY": "is compressed with bzip2. End its name in .bz2",
    b"\x28\xb5\x2f\xfd": "is compressed with Zstandard. End its name in .zst",
    b"\xfd7zXZ\0": "is compressed with xz, which Spark cannot read. Unpack it, or use gzip",
    b"7z\xbc\xaf": "is a 7z archive. Unpack it",
    b"Obj\x01": "is an Avro file. Add Spark's Avro package, and name that format",
    b"ARROW1": "is an Arrow (Feather) file. Save it as Parquet",
    b"SQLite format 3": "is a SQLite database. Read it over JDBC, or export its table",
}


def format_of(origin: str, head: bytes) -> str:
    for magic, problem in _UNREADABLE.items():
        if head.startswith(magic):
            raise DataError(f"{origin} {problem}.")
    if head[257:263] in (b"ustar\0", b"ustar "):
        raise DataError(f"{origin} is a tar archive. Unpack it.")
    if head.startswith(b"PAR1") or (not head and origin.lower().endswith(".parquet")):
        return "parquet"
    if re.match(rb"ORC[^\w ,;\t]|ORC$", head) or origin.lower().endswith(".orc"):
        return "orc"
    return "json" if re.match(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"', head) else "csv"
