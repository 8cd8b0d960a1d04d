"""Counts over all users, for each item and each tag."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from recspark.arrays import Array, row_sizes, run_starts
from recspark.features.shard import Shard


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
    users: int
    newest: float
    fewest_tags: float  # of any user who has some

    @classmethod
    def of(cls, shard: Shard, min_rating: float) -> "Totals":
        def per(name: str, codes: Array) -> Array:
            return np.bincount(codes, minlength=shard.sizes[name]).astype(np.int32)

        uses, ratings, seen = shard["taggings.tag"], shard["ratings"], shard.seen()
        user_tags = shard.user_tags()
        distinct_tags = row_sizes(user_tags + shard.interests("tag"))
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
            users=int(np.count_nonzero(row_sizes(seen))),
            newest=max((float(events["time"].max()) for events in timed), default=-np.inf),
            fewest_tags=min(distinct_tags[distinct_tags > 0].tolist(), default=np.inf),
        )

    @classmethod
    def merge(cls, parts: list["Totals"]) -> "Totals":
        special: dict[str, Any] = {"newest": max, "fewest_tags": min}
        names = [declared.name for declared in fields(cls)]
        merged: dict[str, Any] = {
            n: special.get(n, sum)(getattr(p, n) for p in parts) for n in names
        }
        return cls(**merged)
