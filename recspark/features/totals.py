"""Counts over all users, for each item and each tag."""

from dataclasses import dataclass, fields
from functools import partial, reduce
from typing import Any

import numpy as np

from recspark.arrays import Array, row_sizes, run_starts
from recspark.ingest.shard import Shard

# It travels in one byte.
_THICK = 255


@dataclass(frozen=True)
class Totals:
    item_users: Array  # who saved or rated the item
    item_fans: Array  # who saved or liked it
    item_taggers: Array  # users(i)
    item_uses: Array
    item_raters: Array
    item_likes: Array
    item_rating_sums: Array
    tag_users: Array  # users(b)
    tag_uses: Array
    tag_thinnest: Array  # the fewest distinct tags of any user who has this one, or _THICK
    users: int
    newest: float

    @classmethod
    def of(cls, shard: Shard, min_rating: float) -> "Totals":
        def per(name: str, codes: Array) -> Array:
            return np.bincount(codes, minlength=shard.sizes[name]).astype(np.int32)

        uses, ratings, seen = shard["taggings.tag"], shard["ratings"], shard.seen()
        user_tags = shard.user_tags()
        profiles = user_tags + shard.interests("tag")
        sizes = row_sizes(profiles)
        thinnest = np.full(shard.sizes["tag"], _THICK, np.int32)
        np.minimum.at(thinnest, profiles.indices, np.repeat(sizes.astype(np.int32), sizes))
        timed = [t for t in (shard["taggings"], ratings) if "time" in t.columns and len(t)]
        return cls(
            item_users=per("item", seen.indices),
            item_fans=per("item", shard.liked(min_rating).indices),
            item_taggers=per("item", uses["item"][run_starts(uses.pair_keys())]),
            item_uses=per("item", uses["item"]),
            item_raters=per("item", ratings["item"]),
            item_likes=per("item", shard.likes(min_rating)["item"]),
            item_rating_sums=np.bincount(ratings["item"], ratings["rating"], shard.sizes["item"]),
            tag_users=per("tag", user_tags.indices),
            tag_uses=per("tag", uses["tag"]),
            tag_thinnest=thinnest,
            users=int(np.count_nonzero(row_sizes(seen))),
            newest=max((float(events["time"].max()) for events in timed), default=-np.inf),
        )

    @classmethod
    def merge(cls, parts: list["Totals"]) -> "Totals":
        special: dict[str, Any] = {"newest": max, "tag_thinnest": partial(reduce, np.minimum)}
        names = [declared.name for declared in fields(cls)]
        merged: dict[str, Any] = {
            n: special.get(n, sum)(getattr(p, n) for p in parts) for n in names
        }
        return cls(**merged)
