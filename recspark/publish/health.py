"""What a table's files really hold, and how its lists compare with the current ones."""

from math import ceil

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.publish.tables import LIST_KEYS, LISTED_ITEM

# Of more lists than this, a sample tells what share changed to within half a point.
_LISTS_COMPARED = 50_000


def count(table: DataFrame, kind: str) -> dict[str, int]:
    """Count rows, lists, distinct items, and the rows that are only there to fill a list."""
    counts = {"rows": F.count("*"), "lists": F.count("*")}
    if "rank" in table.columns:
        counts["lists"] = F.count_if(F.col("rank") == 1)
    if kind == "recommendations":
        is_fill = (F.col("source") == "popular") & (F.col("score") == 0)
        counts["fill_rows"] = F.count_if(is_fill)
        counts["scored_lists"] = F.count_if((F.col("rank") == 1) & ~is_fill)
    if kind in LISTED_ITEM:
        counts["items"] = F.count_distinct(LISTED_ITEM[kind])
    (found,) = table.agg(*(column.alias(name) for name, column in counts.items())).collect()
    return found.asDict()


def changed_share(new: DataFrame, old: DataFrame, kind: str, lists: int) -> float | None:
    """Return the share of the new lists whose items, or their order, are not the old list's."""

    def entries(table: DataFrame, is_new: bool) -> DataFrame:
        # As text, since the type of an id may differ between runs.
        owner = F.xxhash64(*(F.col(key).cast("string") for key in LIST_KEYS[kind]))
        places = [name for name in ("shelf_rank", "rank") if name in table.columns]
        entry = F.xxhash64(F.col(LISTED_ITEM[kind]).cast("string"), *places)
        sample = table.where(owner % max(ceil(lists / _LISTS_COMPARED), 1) == 0)
        return sample.select(owner.alias("owner"), entry.alias("entry"), F.lit(is_new).alias("new"))

    # Entries that are in both lists cancel out.
    by_owner = (
        entries(new, is_new=True)
        .union(entries(old, is_new=False))
        .groupBy("owner")
        .agg((F.bit_xor("entry") != 0).alias("changed"), F.max("new").alias("new"))
    )
    ((share,),) = by_owner.where("new").agg(F.avg(F.col("changed").cast("int"))).collect()
    return None if share is None else round(share, 4)


def share(part: int | None, whole: int) -> float | None:
    return None if part is None or not whole else round(part / whole, 4)
