"""What the hybrid has learnt, as tables, and back. Rows refer to each other by `number`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, slices_within, spans, sparse
from recspark.distributed.encoding import Arrays
from recspark.errors import DataError
from recspark.frames import Batches, arrow_schema, described, spread_over
from recspark.ingest.coding import to_numpy
from recspark.ingest.dataset import Dataset
from recspark.ingest.vocabulary import FEATURES, Vocabulary
from recspark.models.hybrid.item_side import STATISTICS, TABLES, indexed
from recspark.models.hybrid.learning import Learnt, opened
from recspark.ranking.largest import compact

# Goes up when the signals change, since a ranker fits only the signals that it was fitted on.
_FORMAT = 1
_ITEMS_PER_BATCH = 5_000
_ITEMS = ", ".join(
    [
        "item string, number int",
        *(f"{name} double" for name in STATISTICS),
        *(
            f"{name}_numbers array<int>, {name}_weights array<float>"
            for name in (*TABLES, "vectors")
        ),
        "is_reason array<boolean>, factors array<float>",
    ]
)
_FEATURES = "kind string, name string, number int, idf double, rarity double"


def as_tables(data: Dataset, learnt: Learnt) -> dict[str, DataFrame]:
    spark, vocabulary, arrays = data.workspace.spark, data.vocabulary, learnt.arrays

    parts = list(slices_within(np.ones(data.size("item")), _ITEMS_PER_BATCH))
    tasks, own_parts = spread_over(spark, parts, max(min(len(parts), data.workspace.cores), 1))

    def items(batches: Batches) -> Iterator[pa.RecordBatch]:
        index, names = opened(arrays), vocabulary["item"]
        links, vectors = index["links"], index["vectors"]
        for rows in own_parts(batches):
            numbers = np.arange(rows.start, rows.stop, dtype=np.int32)
            columns = {"item": names[rows], "number": numbers}
            columns |= {name: index[name][rows] for name in STATISTICS}
            tables = {name: links[n * len(names) + numbers] for n, name in enumerate(TABLES)}
            for name, matrix in (tables | {"vectors": vectors[rows]}).items():
                columns[f"{name}_numbers"] = _lists(matrix, matrix.indices.astype(np.int32))
                columns[f"{name}_weights"] = _lists(matrix, matrix.data)
            own = slice(vectors.indptr[rows.start], vectors.indptr[rows.stop])
            columns["is_reason"] = _lists(vectors[rows], index["is_reason"][own])
            factors = index["factors"][rows]
            ends = np.arange(len(factors) + 1, dtype=np.int32) * factors.shape[1]
            columns["factors"] = pa.ListArray.from_arrays(ends, factors.ravel())
            yield pa.record_batch(columns)

    def features(_: Batches) -> Iterator[pa.RecordBatch]:
        index = opened(arrays)
        kinds = np.repeat(FEATURES, [len(index[kind]) for kind in FEATURES])
        names = pa.concat_arrays([index[kind] for kind in FEATURES])
        # A word that is never a reason may be from a private column, and its name is not needed.
        is_shown = kinds != "word"
        is_shown[index["vectors"].indices[index["is_reason"]]] = True
        columns = {"kind": pa.array(kinds, pa.string()), "name": pc.if_else(is_shown, names, "")}
        columns["number"] = np.arange(len(kinds), dtype=np.int32)
        yield pa.record_batch(columns | {name: index[name] for name in ("idf", "rarity")})

    settings = {**learnt.settings, "format": _FORMAT, "ranker": dict(learnt.settings["ranker"])}
    trees = F.lit(settings["ranker"].pop("trees")).alias("trees")
    one_task = spark.range(0, 1, 1, 1)
    return {
        "model_items": tasks.mapInArrow(items, _ITEMS),
        "model_features": one_task.mapInArrow(features, _FEATURES),
        "model_settings": one_task.select(F.lit(json.dumps(settings)).alias("settings"), trees),
    }


def saved_settings(data: Dataset, saved: Mapping[str, DataFrame]) -> dict[str, Any]:
    with described(data.workspace.spark, "reading the model's settings"):
        (row,) = saved["model_settings"].collect()
    settings: dict[str, Any] = json.loads(row["settings"])
    if settings["format"] > _FORMAT:
        raise DataError("the model was saved by a later version of recspark. Upgrade recspark.")
    settings["ranker"]["trees"] = row["trees"]
    return settings


def from_tables(
    data: Dataset, saved: Mapping[str, DataFrame], settings: Mapping[str, Any]
) -> Learnt:
    """Give the saved items today's codes. Both ascend with the text, so no sum changes order."""
    vocabulary, workspace = data.vocabulary, data.workspace
    features = workspace.collect("reading the model's features", saved["model_features"])
    features = features.sort_by("number")
    named = {
        k: features["name"].filter(pc.equal(features["kind"], k)).combine_chunks() for k in FEATURES
    }
    by_feature = workspace.ship(
        **named, **{n: to_numpy(features[n].combine_chunks()) for n in ("idf", "rarity")}
    )
    items = saved["model_items"].withColumn("item", F.col("item").cast("string")).coalesce(1)
    schema, size, width = arrow_schema(items), data.size("item"), len(features)
    rank = settings["findings"]["factors"]

    def index(batches: Batches) -> Iterator[Arrays]:
        table = pa.Table.from_batches((batch.cast(schema) for batch in batches), schema)
        places = vocabulary.find("item", table["item"].combine_chunks())
        codes, order = places[np.argsort(table["number"].to_numpy())], np.argsort(places)

        def joined(column: str) -> tuple[Array, Array]:
            """Return a column of lists as the starts and entries of a matrix, by today's codes."""
            sizes = pc.list_value_length(table[column]).to_numpy()
            entries = pc.list_flatten(table[column]).to_numpy()
            starts = np.append(0, np.cumsum(np.bincount(places, sizes, size)))
            return starts, entries[spans((np.cumsum(sizes) - sizes)[order], sizes[order])]

        learnt = {name: np.bincount(places, table[name].to_numpy(), size) for name in STATISTICS}
        for name in (*TABLES, "vectors"):
            (starts, numbers), (_, weights) = joined(f"{name}_numbers"), joined(f"{name}_weights")
            columns, count = (numbers, width) if name == "vectors" else (codes[numbers], size)
            learnt[name] = compact(starts, columns, weights, count)
        factors = pc.list_flatten(table["factors"]).to_numpy().reshape(len(table), rank)
        learnt["factors"] = np.zeros((size, rank), np.float32)
        learnt["factors"][places] = factors
        learnt["feature_map"] = _feature_map(vocabulary, by_feature.blocks()[0])
        yield indexed({**learnt, **by_feature.blocks()[0], "is_reason": joined("is_reason")[1]})

    arrays = workspace.ship_from("loading the model", items, index)
    one_task = workspace.spark.range(0, 1, 1, 1)
    (found,) = workspace.collect_from(
        "reading the model's fans", one_task, lambda _: [{"fans": opened(arrays)["fans"]}]
    )
    return Learnt(arrays, found["fans"], settings)


def _feature_map(vocabulary: Vocabulary, names: Arrays) -> Sparse:
    """Lead from today's tags, genres and words to the model's."""

    def of_kind(kind: str) -> Sparse:
        codes = vocabulary.find(kind, names[kind])
        known = np.flatnonzero(codes >= 0)
        return sparse(codes[known], known, (vocabulary.sizes[kind], len(codes)))

    return sp.block_diag(list(map(of_kind, FEATURES)), format="csr")


def _lists(matrix: Sparse, entries: Array) -> pa.Array:
    return pa.ListArray.from_arrays(matrix.indptr.astype(np.int32), entries)
