"""The names of items, tags, genres and words. Codes follow the order of the text, so a tie that
goes to the lower code goes to the text that sorts first.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.ingest.coding import Coded, distinct, positions
from recspark.ingest.hashing import Finder

NAMES = ("item", "tag", "genre", "word")


@dataclass(frozen=True)
class Vocabulary:
    names: Mapping[str, pa.Array]
    _finders: dict[str, Finder] = field(default_factory=dict)

    @classmethod
    def of(cls, found: Mapping[str, pa.Array]) -> "Vocabulary":
        names = {name: found[name] if name in found else distinct([]) for name in NAMES}
        # `Drama` and `drama` are one genre, shown in the spelling that sorts first.
        folded = pc.utf8_lower(names["genre"])
        is_first = positions(folded, folded) == np.arange(len(folded))
        return cls(names | {"genre": names["genre"].filter(is_first)})

    def sizes(self) -> dict[str, int]:
        return {name: len(names) for name, names in self.names.items()}

    def find(self, name: str, texts: pa.Array) -> Array:
        """On an executor, return the code of each text, or -1 for one that is not known."""
        folded = pc.utf8_lower if name == "genre" else lambda names: names
        if name not in self._finders:
            self._finders[name] = Finder(folded(self.names[name]))
        return self._finders[name].positions(folded(texts))

    def codes(self, name: str, coded: Coded) -> Array:
        """Translate a chunk's own codes."""
        return self.find(name, coded.names)[coded.codes]

    def joined(self, *names: str) -> pa.Array:
        return pa.concat_arrays([self.names[name] for name in names])
