"""Moves events out of the tables that models read, into tables named `held_TABLE`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.features.explode import array_of
from recspark.features.sampling import pair_draws
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Columns, Histories
from recspark.ingest.vocabulary import INPUT_BITS, Vocabulary
from recspark.inputs import EVENT_INPUTS

HELD = "held_"
EVENT_TABLES = (*EVENT_INPUTS, "tag_uses")
# Marks the events to hold out, in one of some users' tables.
Chooser = Callable[[Histories, Events], Array]


def by_hash(vocabulary: Vocabulary, share: float, seed: int) -> Chooser:
    """Hold out a share of the (user, item) pairs."""
    return lambda users, events: pair_draws(users, events, vocabulary["item"], seed) < share


def hold_out(histories: Histories, choose: Chooser) -> Histories:
    tables: dict[str, Events] = {}
    for name in filter(histories.tables.__contains__, EVENT_TABLES):
        events = histories[name]
        held = choose(histories, events)
        tables |= {name: events.take(~held), HELD + name: events.take(held)}
    divided = histories.having(**tables)
    is_summed = "event_totals" in divided.tables
    return divided.having(event_totals=divided.event_totals()) if is_summed else divided


def held_out(histories: Histories) -> Histories:
    """Return the events that `hold_out` moved, under their own names."""
    held = {n.removeprefix(HELD): t for n, t in histories.tables.items() if n.startswith(HELD)}
    return replace(histories, tables=held)


def with_held(columns: Columns) -> Columns:
    return {**columns, **{HELD + name: columns[name] for name in EVENT_TABLES if name in columns}}


def forgetting_held_items(data: Dataset) -> Dataset:
    """Make an item unknown if all its events are held out."""
    inputs = data.item_inputs.copy()
    for kind in filter(data.has, EVENT_INPUTS):
        items = data.histories.select(F.explode(array_of(data, kind, "item")).alias("item"))
        counts = data.by_code(f"finding the items of the {kind}", items.groupBy("item").count())
        inputs = np.where(counts["count"] > 0, inputs, inputs & ~INPUT_BITS[kind])
    return replace(data, item_inputs=inputs)
