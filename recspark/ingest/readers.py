"""Opens a user's input, wherever it is and whatever its format."""

from contextlib import suppress
from dataclasses import dataclass, replace

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from recspark.distributed.workspace import Workspace
from recspark.ingest.columns import NO_RULES, ColumnMatcher, RuleColumns
from recspark.ingest.jdbc import load_jdbc
from recspark.ingest.listing import Listing, list_files
from recspark.ingest.options import Input
from recspark.ingest.partitions import wanted_files
from recspark.ingest.signatures import format_of
from recspark.ingest.source import Source, typed_source
from recspark.ingest.structured_files import StructuredFiles
from recspark.ingest.table_formats import through_table_format
from recspark.ingest.text_files import TextFiles
from recspark.ingest.text_reader import HEAD_BYTES
from recspark.settings import Resources

_FORMAT_NAMES = {"tsv": "csv", "text": "csv", "jsonl": "json", "ndjson": "json"}
_FILE_FORMATS = (None, "csv", "json", "parquet", "orc")
_SESSION_SETTINGS = {
    # pandas writes times in nanoseconds, which Spark otherwise refuses.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    # Spark would start a task for each file that a glob matches.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "32",
}


@dataclass(frozen=True)
class Reader:
    """`skipped` has the paths that recspark itself publishes, in case they lie inside an input."""

    spark: SparkSession
    skipped: frozenset[str] = frozenset()

    def open(
        self, kind: str, options: Input, uses_time: bool, rules: RuleColumns = NO_RULES
    ) -> Source:
        for name, value in _SESSION_SETTINGS.items():
            # Some platforms forbid settings.
            with suppress(PySparkException):
                self.spark.conf.set(name, value)
        matcher = ColumnMatcher(kind, options.column, uses_time, rules, options.where)
        origin = ", ".join(options.path) or options.table or f"the {kind} source"
        if options.table or not options.path or _named_format(options) not in _FILE_FORMATS:
            reader = self.spark.read.options(**options.spark_options())
            if options.table:
                frames = [reader.table(options.table)]
            elif _named_format(options) == "jdbc" and not options.path:
                frames = [load_jdbc(reader)]
            else:
                frames = [reader.load(path, options.format) for path in options.path or [None]]
            names = options.path or [origin]
            sources = [
                typed_source(frame, matcher, name, options)
                for frame, name in zip(frames, names, strict=True)
            ]
            return _joined(origin, sources)

        sources, taken = [], set()
        for path in options.path:
            listing = list_files(self.spark, path, options.spark_options(), self.skipped)
            # A file that two paths reach is read once.
            listing = replace(listing, files=[f for f in listing.files if f.uri not in taken])
            taken |= {file.uri for file in listing.files}
            sources.append(self._files(path, listing, matcher, options))
        return _joined(origin, sources)

    def _files(self, path: str, listing: Listing, matcher: ColumnMatcher, options: Input) -> Source:
        files = wanted_files(listing, matcher, options.time_format)
        if not files:
            return Source(matcher.kind, path, [], options)
        first = next((file for file in files if file.size), None)
        head = listing.head(first, HEAD_BYTES) if first else b""
        file_format = _named_format(options) or format_of((first or files[0]).name, head)
        if file_format == "json" and not first:
            return Source(matcher.kind, path, [], options)
        if file_format == "csv":
            cores = Workspace(self.spark, Resources()).cores
            source = TextFiles(listing, matcher, options, cores).open(path, files, head)
        else:
            table = through_table_format(listing, matcher.kind, options.spark_options())
            if table is not None:
                return typed_source(table, matcher, path, options)
            source = StructuredFiles(listing, matcher, options, file_format, head).open(path, files)
        return replace(source, checks=[lambda _: listing.refuse_changes(), *source.checks])


def _named_format(options: Input) -> str | None:
    name = options.format and options.format.lower()
    return _FORMAT_NAMES.get(name or "", name)


def _joined(origin: str, sources: list[Source]) -> Source:
    """Make one source of several paths. Ids keep their type if it is the same in all."""
    with_rows = [source for source in sources if source.scans] or sources
    id_types = {
        role: kind
        for role, kind in with_rows[0].id_types.items()
        if all(source.id_types.get(role) == kind for source in with_rows)
    }
    scans = [scan for source in sources for scan in source.scans]
    checks = [check for source in sources for check in source.checks]
    return replace(sources[0], origin=origin, scans=scans, id_types=id_types, checks=checks)
