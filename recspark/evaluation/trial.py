"""The questions that held-out events ask, and their answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Sparse, row_sizes, run_starts, without
from recspark.features.holding_out import HELD, held_out
from recspark.frames import Batches, described
from recspark.ingest.dataset import Dataset
from recspark.ingest.events import Events
from recspark.ingest.histories import Histories, histories_schema
from recspark.inputs import EVENT_INPUTS
from recspark.models.likes import Scale
from recspark.models.lists import by_history
from recspark.ranking.candidates import Must
from recspark.schema import HISTORY_TABLES

_UNSEEN_INPUTS = ("test", "lists")


def given_test(data: Dataset) -> Dataset:
    """Treat the `test` input as the held-out events."""
    is_log = data.has("test", "event") or data.has("test", "weight")
    kind = "ratings" if data.has("test", "rating") else "events" if is_log else "taggings"
    renamed = data.histories.withColumnRenamed("test", HELD + kind)
    return replace(data, histories=renamed.withColumnRenamed("test_tags", f"{HELD}tag_uses"))


@dataclass(frozen=True)
class Questions:
    """What must be predicted: the items that users went on to like, or the tags of their posts."""

    task: str
    scale: Scale
    repeats: str

    @property
    def keys(self) -> list[str]:
        return ["user", "item"] if self.task == "tags" else ["user"]

    @property
    def entry(self) -> str:
        return "tag" if self.task == "tags" else "item"

    def of(self, users: Histories) -> tuple[Events, Sparse]:
        """Return some users' questions, and a row of answers for each."""
        held = held_out(users)
        if self.task == "items":
            liked = held.liked(self.scale.min_rating)
            # An item that no list could have is no answer.
            must, items, _ = by_history(users, self.repeats, self.scale)
            answers = without(liked, items) if must == Must.AVOID_ITEMS else liked * items
            asking = np.flatnonzero(row_sizes(answers)).astype(np.int32)
            return Events({"user": asking}), answers[asking]
        uses = held["tag_uses"]
        firsts = np.flatnonzero(run_starts(uses.pair_keys()))
        answers = np.ones(len(uses)), uses["tag"], np.append(firsts, len(uses))
        return uses.take(firsts), Sparse(answers, (len(firsts), users.sizes["tag"]))


@dataclass(frozen=True)
class Trial:
    divided: Dataset
    questions: Questions

    @cached_property
    def training(self) -> Dataset:
        """The events to learn from, with the questions as the `users` or `pairs` input."""
        data, questions = self.divided, self.questions
        columns = {
            table: arrays
            for table, arrays in data.columns().items()
            if table in HISTORY_TABLES and HISTORY_TABLES[table][0] not in _UNSEEN_INPUTS
        }
        asked = "pairs" if questions.task == "tags" else "users"
        timed = ["time"] * data.has(f"{HELD}tag_uses", "time")
        columns[asked] = ["item", *timed] if asked == "pairs" else []

        def blinded(users: Histories) -> Batches:
            return [users.having(**{asked: questions.of(users)[0]}).rows(columns)]

        histories = data.workspace.cache(data.map_histories(blinded, histories_schema(columns)))
        sources = {k: source for k, source in data.sources.items() if k not in _UNSEEN_INPUTS}
        stand_in = next(sources[kind] for kind in EVENT_INPUTS if kind in sources)
        return replace(data, histories=histories, sources=sources | {asked: stand_in})

    @cached_property
    def truth(self) -> DataFrame:
        """Each question's keys, its `answers`, and the length of its user's `history`.

        `is_new` marks a user whom a job would give no list, since nothing is known of them.
        """
        vocabulary, questions = self.divided.vocabulary, self.questions

        def rows(users: Histories) -> Batches:
            asked, answers = questions.of(users)
            columns = {"user": users.users.take(asked["user"])}
            if questions.task == "tags":
                columns["item"] = vocabulary["item"].take(asked["item"])
            names = vocabulary[questions.entry].take(answers.indices)
            columns["answers"] = pa.ListArray.from_arrays(answers.indptr.astype(np.int32), names)
            columns["history"] = row_sizes(users.seen())[asked["user"]].astype(np.int64)
            is_known = users.events_by_user(*EVENT_INPUTS, "interests")[asked["user"]] > 0
            columns["is_new"] = ~is_known & (questions.task == "items")
            return [pa.record_batch(columns)]

        keys = "".join(f"{key} string, " for key in questions.keys)
        schema = f"{keys}answers array<string>, history long, is_new boolean"
        return self.divided.workspace.cache(self.divided.map_histories(rows, schema))

    def repeat_share(self) -> float:
        """Return the share of the held-out likes that are of an item which the user had before."""
        min_rating = self.questions.scale.min_rating

        def counts(users: Histories) -> Batches:
            liked = held_out(users).liked(min_rating)
            return [pa.record_batch({"likes": [liked.nnz], "again": [(liked * users.seen()).nnz]})]

        counted = self.divided.map_histories(counts, "likes long, again long")
        with described(self.divided.workspace.spark, "counting the repeats"):
            return float(counted.agg(F.sum("again") / F.sum("likes")).collect()[0][0])
