"""Business rules: their settings, and the arrays that executors apply them with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, with_values
from recspark.distributed.blocks import read_block
from recspark.distributed.encoding import Arrays
from recspark.distributed.shipping import Shipped
from recspark.errors import DataError
from recspark.features.explode import exploded
from recspark.features.values import item_values
from recspark.frames import Batches, described
from recspark.ingest.columns import NO_RULES, RuleColumns
from recspark.ingest.dataset import Dataset
from recspark.ingest.rule_values import ATTRIBUTE_PREFIX, CONDITION_PREFIX
from recspark.models.base import Model
from recspark.models.likes import RepeatSettings
from recspark.ranking.candidates import Candidates, Condition
from recspark.ranking.caps import Order, extend_within_caps
from recspark.ranking.top import Top
from recspark.settings import flag, setting


@dataclass(frozen=True)
class ItemValues:
    """On every executor: which items are eligible, their values, and each value's cap."""

    items: Shipped
    values: Shipped | None

    def candidates(self, *conditions: Condition) -> Candidates:
        values = self.values["values"] if self.values else None
        return Candidates(self.items["eligible"], conditions, values)

    def extend(self, top: Top, order: Order, candidates: Candidates) -> None:
        """Continue each list down a ranking, until it is full."""
        extend_within_caps(top, order, candidates, self.items["caps"])


@dataclass(frozen=True, kw_only=True)
class ItemRules(Model):
    only: str | None = setting(
        None, "a Spark SQL condition on the catalogue's columns, as in price < 20 AND in_stock"
    )
    max_per: dict[str, int] = setting(
        {}, "the most items in a list with one value of a catalogue column: brand=2", at_least=1
    )

    def rule_columns(self) -> dict[str, RuleColumns]:
        conditions = (self.only,) if self.only else ()
        columns = RuleColumns(attributes=tuple(self.max_per), conditions=conditions)
        return {"items": columns} if self.only or self.max_per else {}

    def missing(self, given: Mapping[str, object]) -> list[tuple[str, ...]]:
        columns = self.rule_columns()
        needed: list[tuple[str, ...]] = [
            (k,) for k, c in columns.items() if c.attributes or c.conditions
        ]
        if optional := tuple(kind for kind, c in columns.items() if c.optional):
            needed.append(optional)
        lacking = [choice for choice in needed if not any(kind in given for kind in choice)]
        return list(dict.fromkeys([*super().missing(given), *lacking]))

    def prepared(self, data: Dataset) -> Dataset:
        """Make the items that fail `only` ineligible, as are those that the catalogue lacks."""
        if not self.only:
            return data
        passing = item_values(data, "items", CONDITION_PREFIX + self.only).groupBy("item").count()
        return replace(data, passing=data.by_code("applying the rule", passing)["count"] > 0)

    def _valued(self, data: Dataset) -> DataFrame | None:
        columns = [ATTRIBUTE_PREFIX + column for column in self.max_per]
        return item_values(data, "items", *columns) if columns else None

    def item_values(self, data: Dataset) -> ItemValues:
        shape = data.size("item"), data.size("value")
        caps = np.zeros(shape[1], np.int64)
        for column, most in self.max_per.items():
            caps[data.vocabulary.values_of(ATTRIBUTE_PREFIX + column)] = most
        items = data.workspace.ship(eligible=data.eligible(), caps=caps)
        if (pairs := self._valued(data)) is None:
            return ItemValues(items, None)

        def matrix(batches: Batches) -> Iterator[Arrays]:
            values = Sparse(shape)
            for block, _ in read_block(batches, shape[1]):
                values = block.placed(shape[0]).sorted_indices()
            yield {"values": with_values(values, np.ones(values.nnz))}

        entries = pairs.withColumn("one", F.lit(1)).repartition(1)
        return ItemValues(
            items, data.workspace.ship_from("shipping items' values", entries, matrix)
        )


@dataclass(frozen=True, kw_only=True)
class ListRules(ItemRules, RepeatSettings):
    match: str | None = setting(
        None, "a column of users that must equal the item's, in allow_items or else the catalogue"
    )
    shelves: str | None = setting(
        None, "a catalogue column: make a list for each of the user's best values of it"
    )
    shelf_count: int = setting(3, "shelves for each user", at_least=1, at_most=50)

    def rule_columns(self) -> dict[str, RuleColumns]:
        found = super().rule_columns()
        if self.shelves:
            found["items"] = found.get("items", NO_RULES) + RuleColumns((self.shelves,))
        if self.match:
            optional = RuleColumns(optional=(self.match,))
            found |= {"users": RuleColumns((self.match,)), "allow_items": optional}
            found["items"] = found.get("items", NO_RULES) + optional
        return found

    def _matched(self, data: Dataset) -> DataFrame:
        column = f"{ATTRIBUTE_PREFIX}{self.match}"
        for kind in ("allow_items", "items"):
            if kind in data.sources and column in data.reading.summaries[kind].lists:
                return item_values(data, kind, column)
        raise DataError(
            f"{flag('match', value=self.match)} needs a column {self.match} in "
            f"{flag('allow_items', 'path')} or {flag('items', 'path')}, and neither has one."
        )

    def _valued(self, data: Dataset) -> DataFrame | None:
        columns = [
            ATTRIBUTE_PREFIX + c for c in [*self.max_per, self.shelves] if c and c != self.match
        ]
        pairs = item_values(data, "items", *columns) if columns else None
        if not self.match:
            return pairs
        return self._matched(data) if pairs is None else pairs.union(self._matched(data))

    def offered(self, data: Dataset) -> Array:
        """Mark the values of `match` that some eligible item has."""
        counts = data.only_eligible(self._matched(data)).groupBy("value").count()
        return data.once(
            ("offered", self.match), lambda: data.by_code("matching values", counts)["count"] > 0
        )

    def unmatched_users(self, data: Dataset) -> int:
        """Count the users who get no list, since no eligible item has their value of `match`."""
        offered = data.only_eligible(self._matched(data)).select("value").distinct()
        matched = exploded(data, "user_values", "value").join(offered, "value", "left_semi")
        with described(data.workspace.spark, "counting the users with no match"):
            return data.histories.where("users").join(matched, "user", "left_anti").count()
