"""What events are worth: `event_weights[type] · weight`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from recspark.arrays import Array
from recspark.errors import DataError
from recspark.features.holding_out import HELD
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories, histories_schema
from recspark.ingest.words import normal_tag
from recspark.settings import flag

_TYPES_SHOWN = 30


def with_worth(data: Dataset, event_weights: Mapping[str, float]) -> Dataset:
    """Give each event its `worth`, and add `event_totals`, with a row for each (user, item)."""
    tables = [table for table in ("events", f"{HELD}events") if data.has(table)]
    if not tables:
        return data
    by_type, columns = _by_type(data, event_weights), data.columns()
    columns |= {table: list(dict.fromkeys([*columns[table], "worth"])) for table in tables}
    if data.has("events"):
        columns["event_totals"] = ["item", "worth", *["time"] * data.has("events", "time")]

    def weigh(users: Histories) -> list[pa.RecordBatch]:
        for table in tables:
            events = users[table]
            worth = events["weight"] * (
                by_type[events["event"]] if "event" in events.columns else 1
            )
            users = users.having(**{table: events.replacing(worth=worth)})
        return [users.having(event_totals=users.event_totals()).rows(columns)]

    def weighed() -> Dataset:
        histories = data.map_histories(weigh, histories_schema(columns))
        return replace(data, histories=data.workspace.cache(histories))

    return data.once(("worth", by_type.tobytes()), weighed)


def _by_type(data: Dataset, event_weights: Mapping[str, float]) -> Array:
    weights = {normal_tag(name): weight for name, weight in event_weights.items()}
    types = data.vocabulary.event_types
    if missing := [name for name in types if name not in weights]:
        example = {name: weights.get(name, 1) for name in types[:_TYPES_SHOWN]}
        example = {name: int(w) if w % 1 == 0 else w for name, w in example.items()}
        source = data.sources.get("events") or data.sources["test"]
        raise DataError(
            f"{source.origin} has events of a type with no weight: "
            f"{', '.join(missing[:_TYPES_SHOWN])}.\n"
            f"Say what each type is worth, as in {flag('event_weights', value=example)}"
        )
    return np.array([weights[name] for name in types], float)
