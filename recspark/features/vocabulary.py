"""The names of items, tags, genres and words. Codes follow the order of the text, so a tie that
goes to the lower code goes to the text that sorts first.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recspark.arrays import Array
from recspark.features.coding import Coded, distinct, positions

NAMES = ("item", "tag", "genre", "word")


@dataclass(frozen=True)
class Vocabulary:
    names: Mapping[str, pa.Array]

    @classmethod
    def of(cls, found: Mapping[str, pa.Array]) -> "Vocabulary":
        names = {name: found[name] if name in found else distinct([]) for name in NAMES}
        # `Drama` and `drama` are one genre, shown in the spelling that sorts first.
        folded = pc.utf8_lower(names["genre"])
        is_first = positions(folded, folded) == np.arange(len(folded))
        return cls(names | {"genre": names["genre"].filter(is_first)})

    def sizes(self) -> dict[str, int]:
        return {name: len(names) for name, names in self.names.items()}

    def codes(self, name: str, coded: Coded) -> Array:
        """Translate a chunk's own codes; a name that is not known becomes -1."""
        theirs, ours = coded.names, self.names[name]
        if name == "genre":
            theirs, ours = pc.utf8_lower(theirs), pc.utf8_lower(ours)
        return positions(theirs, ours)[coded.codes]

    def joined(self, *names: str) -> pa.Array:
        return pa.concat_arrays([self.names[name] for name in names])
