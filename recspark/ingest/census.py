"""What the first pass learns about the inputs: counts, ranges, faults and distinct names."""

from collections import defaultdict
from dataclasses import dataclass

import pyarrow as pa

from recspark.ingest.batch import Batch
from recspark.ingest.coding import distinct
from recspark.ingest.summary import Summary
from recspark.inputs import EVENTS, ITEM_FILTERS

# Every executor holds these names whole, and Arrow addresses text with 32 bits.
MAX_NAMES = 50_000_000
MAX_NAME_BYTES = 1 << 30


@dataclass
class Census:
    """`names` has the distinct items, tags, genres and words, and the items of some inputs."""

    tallies: dict[str, Summary]
    names: dict[str, pa.Array]

    @classmethod
    def of(cls, chunk: Batch, tally: Summary) -> "Census":
        names = {name: listed.entries.names for name, listed in chunk.lists.items()}
        if "genre" in names and chunk.kind != "items":
            del names["genre"]
        if chunk.kind in ("items", "ratings", *ITEM_FILTERS):
            names[chunk.kind] = chunk.ids["item"].names
        if "item" in chunk.ids and chunk.kind not in ITEM_FILTERS:
            names["item"] = chunk.ids["item"].names
        return cls({chunk.kind: tally}, names)

    @classmethod
    def merge(cls, censuses: list["Census"]) -> "Census":
        tallies: dict[str, Summary] = defaultdict(Summary)
        names = defaultdict(list)
        for census in censuses:
            for kind, tally in census.tallies.items():
                tallies[kind].add(tally)
            for name, values in census.names.items():
                names[name].append(values)
        merged = {name: distinct(values) for name, values in names.items()}
        for name, values in merged.items():
            if len(values) > MAX_NAMES or values.nbytes > MAX_NAME_BYTES:
                problem = (
                    f"the inputs have too many distinct {name.removesuffix('s')} names: the limit "
                    f"is {MAX_NAMES:,}, or {MAX_NAME_BYTES >> 20:,} MB of text. Drop rare ones."
                )
                next(iter(tallies.values())).fatal.add(problem)
                merged[name] = distinct([])
        return cls(dict(tallies), merged)

    def in_order(self) -> "Census":
        return Census(self.tallies, {name: values.sort() for name, values in self.names.items()})

    @property
    def events(self) -> int:
        return sum(tally.rows for kind, tally in self.tallies.items() if kind in EVENTS)
