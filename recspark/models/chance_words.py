"""One word that two items share is taken for chance, as when two titles have "Redemption"."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame

from recspark.arrays import Array, Sparse, entry_rows, row_sizes, values_at, with_values
from recspark.distributed.blocks import ShippedMatrix
from recspark.features.vectors import feature_ranges, is_of_kind
from recspark.ingest.dataset import Dataset
from recspark.ranking.top import REASONS, Top, round_scores


@dataclass(frozen=True)
class ChanceWords:
    """The item side of a product, on every executor, with its words apart from the rest."""

    words: ShippedMatrix
    others: ShippedMatrix

    @classmethod
    def of(cls, data: Dataset, weights: DataFrame, counts: Array) -> "ChanceWords":
        """Ship rows of (item, feature, weight); `counts` has the rows of each feature."""
        shape, is_word = (data.size("item"), len(counts)), is_of_kind(data, "word")
        words = counts[feature_ranges(data)["word"]].sum()

        def ship(what: str, rows: DataFrame, size: float) -> ShippedMatrix:
            entries = rows.select("item", "feature", "weight")
            return ShippedMatrix.of(data.workspace, f"shipping items' {what}", entries, shape, size)

        return cls(
            ship("words", weights.where(is_word), words),
            ship("other features", weights.where(~is_word), counts.sum() - words),
        )

    def left_out(self, top: Top, items: Array, queries: Sparse) -> Top:
        """Return the entries of some items' lists, in place, scored without their chance words."""
        rows, places = np.nonzero(top.entries >= 0)
        shared = self.words.take(items[rows]) * self.words.take(top.entries[rows, places])
        rows, places = (side[row_sizes(shared) == 1] for side in (rows, places))

        targets = self.others.take(top.entries[rows, places])
        asked = values_at(queries, rows[entry_rows(targets)], targets.indices)
        terms = with_values(targets, targets.data * asked)
        found = Top(top.entries, top.scores.copy(), top.reasons.copy())
        found.scores[rows, places] = round_scores(terms.sum(1))
        found.reasons[rows, places] = Top.of_rows(terms, REASONS).entries
        return found
