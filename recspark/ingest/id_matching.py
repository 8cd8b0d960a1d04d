"""Refuses inputs whose ids are meant to match, but are spelt differently."""

from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import DataError
from recspark.frames import Batches, described
from recspark.ingest.columns import ID_ROLES
from recspark.ingest.refusals import SPELL_ALIKE, respelt
from recspark.ingest.source import Source
from recspark.ingest.summary import Summary
from recspark.ingest.vocabulary import DENIED_TO_SOME, INPUT_BITS
from recspark.inputs import EVENT_INPUTS

_BITS = INPUT_BITS | {"deny_items": INPUT_BITS["deny_items"] | DENIED_TO_SOME}
_MOST_SPELLINGS = 50
# What a spreadsheet leaves of a long number, as in `9.78032E+12`.
_ROUNDED = r"^\d[.,]\d{1,5}[eE]\+\d\d$"
# Each step undoes something that spreadsheets, casts and scripts do to an id.
_RESPELLINGS = (
    (r"""^(b'|[\s\p{Cf}'"=+\[{])+|[\s\p{Cf}'"\]}]+$""", ""),
    (r"^(\w{8})-(\w{4})-(\w{4})-(\w{4})-(\w{12})$", r"\1\2\3\4\5"),
    (r"^(-?)0+(\w)", r"\1\2"),
    (r"(\d)[.,]0{1,2}$|(\d)\.0+$", r"\1\2"),
)
_GROUPED = r"^\d{1,3}([,' ]\d{3})+(\.0+)?$"
_EXPONENT = r"^\d(\.\d+)?e\+?0?1?\d$"


def doubtful_roles(summaries: Mapping[str, Summary]) -> list[str]:
    """Return which of user and item several inputs have, unless all are plain whole numbers."""
    found = {
        role: [s.digits[role] for s in summaries.values() if role in s.digits] for role in ID_ROLES
    }
    return [role for role, digits in found.items() if len(digits) > 1 and None in digits]


def _with_plain_forms(batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        text = pc.utf8_lower(pc.utf8_normalize(batch["name"], "NFKD"))
        ungrouped = pc.replace_substring_regex(text, "[,' ]", "")
        text = pc.if_else(pc.match_substring_regex(text, _GROUPED), ungrouped, text)
        for written, meant in _RESPELLINGS:
            text = pc.replace_substring_regex(text, written, meant)
        yield batch.append_column("plain", text)
        # An unknown id of a deny list may be a known one with more behind it: `42 # recalled`.
        is_denied = pc.equal(pc.bit_wise_and(batch["inputs"], ~_BITS["deny_items"]), 0)
        first = pc.replace_substring_regex(text, r"^(\S*\d)[\s#].*", r"\1")
        yield batch.append_column("plain", first).filter(
            pc.and_(is_denied, pc.not_equal(first, text))
        )


def spelling_pairs(ids: DataFrame) -> DataFrame:
    """Return (role, one, other) for the ids that differ only in spelling, and for rounded ones."""
    plain = F.col("plain")
    expanded = F.when(plain.rlike(_EXPONENT), plain.cast("double").cast("decimal(38,0)"))
    spellings = (
        ids.mapInArrow(_with_plain_forms, "role string, name string, inputs int, plain string")
        .groupBy("role", F.coalesce(expanded.cast("string"), plain))
        .agg(F.sort_array(F.collect_list(F.struct("name", "inputs"))).alias("all"))
        .where((F.size("all") > 1) | F.col("all")[0]["name"].rlike(_ROUNDED))
        .select("role", F.slice("all", 1, _MOST_SPELLINGS).alias("all"))
    )
    pairs = spellings.withColumn("one", F.explode("all")).withColumn("other", F.explode("all"))
    return pairs.where((F.col("one") < F.col("other")) | (F.size("all") == 1)).drop("all")


def check_spellings(ids: DataFrame, sources: Mapping[str, Source]) -> None:
    """Look for an id of one input that another input has only in a different spelling."""
    one, other = F.col("one"), F.col("other")
    is_alone = one.inputs.bitwiseAND(one.inputs - 1) == 0
    is_conflict = F.when(one == other, is_alone).otherwise(one.inputs.bitwiseAND(other.inputs) == 0)
    is_denied = one.inputs.bitwiseOR(other.inputs).bitwiseAND(_BITS["deny_items"]) > 0
    # If one input has both `aB` and `Ab`, case tells its ids apart, and a few more such pairs
    # between inputs are chance. So with `7` and `07`. A deny list gets no benefit of the doubt.
    ways = spelling_pairs(ids).groupBy("role", F.lower(one["name"]) == F.lower(other["name"]))
    counts = ways.agg(
        F.count_if(is_conflict).alias("conflicts"),
        F.count_if(~is_conflict).alias("twins"),
        F.min(F.when(is_conflict, F.struct((~is_denied).alias("mild"), one, other))).alias("worst"),
    )
    with described(ids.sparkSession, "checking that ids match"):
        rows = counts.collect()

    for row in sorted((row for row in rows if row.conflicts), key=lambda row: row.worst):
        is_mild, first, second = row.worst
        if is_mild and row.conflicts <= row.twins:
            continue
        ours, theirs = (
            next(s.origin for kind, s in sources.items() if _BITS[kind] & name.inputs)
            for name in (first, second)
        )
        if first == second:
            raise DataError(
                f"{ours} has {row.role}s like {first.name!r}, which no other input has: they have "
                "been rounded, as spreadsheets do.\nWrite it again with its ids as text."
            )
        raise DataError(respelt(row.role, ours, first.name, theirs, second.name))


def check_overlap(names: DataFrame, sources: Mapping[str, Source], found_in: set[int]) -> None:
    """Refuse a catalogue or allow list that shares no item with the inputs that it is for.

    `found_in` has each set of inputs that some known item is found in.
    """

    def example(inputs: int) -> str | None:
        items = names.where((F.col("role") == "item") & (F.col("inputs").bitwiseAND(inputs) > 0))
        return items.agg(F.min("name")).collect()[0][0]

    expected = [("items", INPUT_BITS[kind]) for kind in EVENT_INPUTS]
    expected.append(("allow_items", ~INPUT_BITS["allow_items"]))
    if T.BinaryType() in (source.id_types.get("item") for source in sources.values()):
        # Bytes are matched as hexadecimal, which a list of text may not be in.
        expected.append(("deny_items", ~_BITS["deny_items"]))
    for kind, others in expected:
        theirs = [inputs for inputs in found_in if inputs & others]
        is_apart = kind in sources and theirs and not any(found & _BITS[kind] for found in theirs)
        if is_apart and (its := example(_BITS[kind])):
            raise DataError(
                f"{sources[kind].origin} shares no item with the other inputs: it has ids like "
                f"{its!r}, and they like {example(others)!r}.\n{SPELL_ALIKE}"
            )
