"""Parquet, ORC and JSON files, which Spark's own readers parse."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.errors import DataError
from recspark.frames import column_named
from recspark.ingest.batch import FILE
from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.headers import mentioned
from recspark.ingest.listing import InputFile, Listing, file_name, file_uri
from recspark.ingest.options import Input
from recspark.ingest.partitions import partition_frame, partition_keys
from recspark.ingest.refusals import parts_differ, undecodable
from recspark.ingest.source import UNPARSED, Source, typed_source
from recspark.ingest.summary import Summary

# JSON leaves nulls out, so a part may lack any other column by chance.
_NEVER_NULL = ("user", "item", "rating", "time", "event", "weight")


class _TypesDiffer(Exception):
    """Two files give one column different types."""


@dataclass(frozen=True)
class StructuredFiles:
    listing: Listing
    matcher: ColumnMatcher
    options: Input
    format: str
    head: bytes

    def open(self, origin: str, files: Sequence[InputFile]) -> Source:
        is_json = self.format == "json"
        if not is_json and (empty := [file for file in files if not file.size]):
            raise DataError(
                f"{empty[0].name} is empty, which no {self.format} file is: it was cut short.\n"
                "Write it again, or remove it."
            )
        try:
            own = self._load(files)
        except _TypesDiffer:
            raise self._types_differ(files) from None
        if own.columns == [UNPARSED]:
            raise DataError(
                undecodable(origin, self.matcher.kind, f"JSON in {self.options.encoding}")
            )
        frame = self._with_partitions(own, files)
        texts = [name for name in frame.columns if is_json or name not in own.columns]
        read = frame if is_json else frame.drop(FILE)
        source = typed_source(read, self.matcher, origin, self.options, texts)
        checks = [partial(self._refuse_missing_columns, frame, files)] if len(files) > 1 else []
        return replace(source, checks=[*checks])

    def _load(self, files: Sequence[InputFile]) -> DataFrame:
        """Read files with all the columns that any has."""
        reader = self.listing.spark.read.format(self.format).option("mergeSchema", True)
        if self.format == "json":
            is_array = self.head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"[")
            reader = reader.options(
                primitivesAsString=True,
                columnNameOfCorruptRecord=UNPARSED,
                multiLine=self.options.multiline or is_array,
            )
            if codecs.lookup(self.options.encoding).name != "utf-8":
                reader = reader.option(
                    "encoding", self.options.encoding.replace("latin-1", "latin1")
                )
        try:
            frame = self.listing.load(reader.options(**self.options.spark_options()), files)
            frame.schema  # noqa: B018
        except Exception as error:
            if not re.search("CANNOT_MERGE|Failed (to merge|merging)", str(error)):
                raise
            raise _TypesDiffer from None
        return frame

    def _clash(self, files: Sequence[InputFile]) -> bool:
        try:
            self._load(files)
        except _TypesDiffer:
            return True
        return False

    def _with_partitions(self, own: DataFrame, files: Sequence[InputFile]) -> DataFrame:
        """Return the files' columns, then those of their folders, then UNPARSED and FILE."""
        frame = own.select("*", file_uri().alias(FILE))
        columns = {name: column_named(name) for name in own.columns if name != UNPARSED}
        if keys := partition_keys(files):
            values = partition_frame(own.sparkSession, files, keys)
            values = values.toDF(*(f"_key{at}" for at in range(len(keys))), FILE)
            frame = frame.join(F.broadcast(values), FILE, "left")
        fields = {field.name.lower(): field for field in own.schema.fields}
        for at, key in enumerate(keys):
            if field := fields.get(key.lower()):
                value = F.expr(f"try_cast(_key{at} AS {field.dataType.simpleString()})")
                columns[field.name] = F.coalesce(columns[field.name], value)
            else:
                columns[key] = F.col(f"_key{at}")
        if self.format == "json":
            has_unparsed = UNPARSED in own.columns
            columns[UNPARSED] = F.col(UNPARSED) if has_unparsed else F.lit(None).cast("string")
        return frame.select(*(column.alias(name) for name, column in columns.items()), FILE)

    def _types_differ(self, files: Sequence[InputFile]) -> DataError:
        def first_clash(others: Sequence[InputFile], among: list[InputFile]) -> InputFile:
            ends = range(1, len(others) + 1)
            at = bisect_left(ends, True, key=lambda end: self._clash([*among, *others[:end]]))
            return others[at]

        later = first_clash(files, [])
        earlier = first_clash(files, [later])
        one, other = (self._load([file]).dtypes for file in (earlier, later))
        its, theirs = (
            [" ".join(c) for c in a if c not in b] for a, b in ((one, other), (other, one))
        )
        return DataError(parts_differ(earlier.name, its, later.name, theirs))

    def _refuse_missing_columns(
        self, frame: DataFrame, files: Sequence[InputFile], summary: Summary
    ) -> None:
        """Spark reads a column that a file lacks as nulls, so only nulls call for this look."""
        is_json = self.format == "json"
        used = [
            name
            for role, names in summary.columns.items()
            if summary.has_nulls and (role in _NEVER_NULL or not is_json)
            for name in ([names] if names in frame.columns else names.split("+"))
            if name in frame.columns
        ]
        if not is_json:
            used += [frame.columns[at] for at in mentioned(self.matcher.where, frame.columns)]
        if not (used := list(dict.fromkeys(used))):
            return
        if is_json:
            frame = frame.where(F.col(UNPARSED).isNull())
        has_values = F.array(*(F.count(column_named(name)) > 0 for name in used))
        by_file = frame.groupBy(FILE).agg(has_values.alias("filled"))
        kinds = sorted(by_file.groupBy("filled").agg(F.min(FILE)).collect(), reverse=True)
        by_uri = {file.uri: file for file in files}
        for filled, uri in kinds[1:]:
            present = [name for name, has in zip(used, filled, strict=True) if has]
            if not is_json:
                file = by_uri[uri]
                names = {n.lower() for n in (*self._load([file]).columns, *file.partition)}
                present = [name for name in used if name.lower() in names]
            fullest = [name for name, has in zip(used, kinds[0][0], strict=True) if has]
            if not set(fullest) <= set(present):
                one, other = file_name(kinds[0][1]), file_name(uri)
                raise DataError(parts_differ(one, fullest, other, present))
