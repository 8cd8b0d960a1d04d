"""The best items of the genres that a user likes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from recspark.arrays import pair_keys, run_starts, sparse
from recspark.distributed.encoding import Arrays
from recspark.errors import DataError
from recspark.features.catalogue import genre_shares
from recspark.features.explode import exploded
from recspark.features.likes import item_stats, likes, opinions
from recspark.frames import Batches, best_of_each, rounded
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.refusals import no_genres
from recspark.inputs import LIST_FILTERS
from recspark.models.base import Frame, Options
from recspark.models.likes import DecaySettings
from recspark.models.lists import Scorer
from recspark.models.recommender import Recommender
from recspark.ranking.candidates import Candidates
from recspark.ranking.top import Lists, Top, round_scores
from recspark.settings import setting

_PUBLISHED_DEPTH = 100


@dataclass(frozen=True, kw_only=True)
class Genre(Recommender, DecaySettings):
    """Divide each list among the genres that a user likes.

    A user's j-th eligible item in genre g scores weight(u,g) / (2j - 1).
    """

    command = "recommend genre"
    needs = (("ratings", "events"), ("items",))
    accepts = ("interests", *LIST_FILTERS)
    uses_time = True

    top_genres: int = setting(2, "genres in each user's profile", at_least=1, at_most=100)
    rank_by: str = setting("likes", "what orders a genre's items", choices=("likes", "mean"))
    prior_votes: float = setting(10.0, "ratings at the global mean added to each mean", at_least=0)

    def recommend(
        self, ratings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("recommendations", options, ratings=ratings, items=items)

    def profiles(
        self, ratings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("profiles", options, ratings=ratings, items=items)

    def genre_lists(
        self, ratings: Frame | None = None, items: Frame | None = None, **options: Unpack[Options]
    ) -> DataFrame:
        return self._compute("genre_lists", options, ratings=ratings, items=items)

    def tables(self, data: Dataset, k: int) -> dict[str, DataFrame]:
        if not data.size("genre"):
            raise DataError(no_genres(data.sources["items"].origin))
        profiles = self._profiles(data).withColumn("weight", rounded(F.col("weight")))
        if data.has("users"):
            profiles = profiles.join(data.histories.where("users"), "user", "left_semi")
        fronts = self._genre_lists(data).where(F.col("rank") <= _PUBLISHED_DEPTH)
        return super().tables(data, k) | {
            "profiles": data.named(profiles, genre="genre"),
            "genre_lists": data.named(fronts, genre="genre", item="item"),
        }

    def _profiles(self, data: Dataset) -> DataFrame:
        """raw(u,g)    = Σ over u's likes of  rating · decay · share(i,g)
        weight(u,g) = raw(u,g) / the sum over u's `top_genres` largest
        """
        min_rating = self.like_threshold(data)
        decay = F.coalesce(self.decay(F.col("time"), data.as_of()), F.lit(1.0))
        shares = data.small(genre_shares(data), "item")
        liked = likes(data.by_user(), min_rating).join(shares, "item", "inner")
        terms = liked.select(
            "user", "genre", (F.col("rating") * decay * F.col("share")).alias("raw")
        )
        if data.has("interest_genres"):
            # A declared interest counts as one like, made now, of an item in that genre alone.
            declared = exploded(data, "interest_genres", "genre")
            terms = terms.union(declared.withColumn("raw", F.lit(max(min_rating, 1.0))))
        raw = terms.groupBy("user", "genre").agg(F.sum("raw").alias("raw")).where(F.col("raw") > 0)
        top = best_of_each(raw, "user", "genre", rounded(F.col("raw")), self.top_genres)
        weight = (F.col("raw") / F.sum("raw").over(Window.partitionBy("user"))).alias("weight")
        return data.cached(
            (repr(self), "profiles"), lambda: top.select("user", "genre", weight, "rank")
        )

    def _item_scores(self, data: Dataset) -> DataFrame:
        """An item's likes, or its mean rating after adding `prior_votes` at the global mean."""
        if self.rank_by == "likes":
            fans = item_stats(data, self.like_threshold(data))
            return fans.select("item", F.col("fans").cast("double").alias("score"))
        votes = (
            opinions(data, self.like_threshold(data))
            .groupBy("item")
            .agg(F.sum("rating").alias("sum"), F.count("*").alias("n"))
        )
        overall = votes.agg((F.sum("sum") / F.sum("n")).alias("mean"))
        mean = (F.col("sum") + self.prior_votes * F.col("mean")) / (F.col("n") + self.prior_votes)
        return votes.crossJoin(F.broadcast(overall)).select("item", rounded(mean).alias("score"))

    def _genre_lists(self, data: Dataset) -> DataFrame:
        """Rank all the eligible items of each genre; an unrated one scores 0."""

        def ranked() -> DataFrame:
            members = data.only_eligible(genre_shares(data).drop("share"))
            scores = data.small(self._item_scores(data), "item")
            scored = members.join(scores, "item", "left").fillna({"score": 0.0})
            best_first = Window.partitionBy("genre").orderBy(F.desc("score"), "item")
            return scored.select(
                "genre", "item", "score", F.row_number().over(best_first).alias("rank")
            )

        return data.cached((repr(self), "genre_lists"), ranked)

    def scorer(self, data: Dataset) -> Scorer:
        genres = data.size("genre")

        def back_to_back(batches: Batches) -> Iterator[Arrays]:
            none = np.zeros(0, np.int32)
            rows = [(b["genre"].to_numpy(), b["item"].to_numpy()) for b in batches]
            owners, items = map(np.concatenate, zip((none, none), *rows, strict=True))
            yield {"starts": np.searchsorted(owners, np.arange(genres + 1)), "entries": items}

        in_order = self._genre_lists(data).repartition(1).sortWithinPartitions("genre", "rank")
        lists = data.workspace.ship_from("ranking each genre's items", in_order, back_to_back)
        pairs = F.sort_array(F.collect_list(F.struct("genre", "weight")))
        profile = F.struct(pairs["genre"].alias("genre"), pairs["weight"].alias("weight"))
        return Scorer(
            lambda users, candidates, k: _interleave(
                users["profile"], Lists(**lists.blocks()[0]), candidates, k
            ),
            ("genre",),
            profiles=self._profiles(data).groupBy("user").agg(profile.alias("profile")),
            cost=lambda users, k: k * (1 + users.events_by_user("profile")),
        )


def _interleave(profiles: Events, lists: Lists, candidates: Candidates, k: int) -> Top:
    """Merge each user's genre lists; an item in several takes its best score."""
    if not len(profiles):
        return Top.empty(len(candidates), k, explained=True)
    owners, genres = profiles["user"], profiles["genre"]
    fronts = Top.empty(len(owners), k)
    depths = fronts.extend(lists, genres, candidates.take(owners))
    front, place = np.nonzero(fronts.entries >= 0)
    users, items = owners[front], fronts.entries[front, place]
    scores = round_scores(profiles["weight"][front] / (2 * depths[front, place] - 1))

    keys = pair_keys(users, items)
    order = np.lexsort((genres[front], -scores, keys))
    kept = order[run_starts(keys[order])]
    shape = len(candidates), len(candidates.eligible)
    top = Top.of_rows(sparse(users[kept], items[kept], shape, scores[kept]), k, explained=True)
    rows, places = np.nonzero(top.entries >= 0)
    found = np.searchsorted(keys[kept], pair_keys(rows, top.entries[rows, places]))
    top.reasons[rows, places, 0] = genres[front[kept[found]]]
    return top
