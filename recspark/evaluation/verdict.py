"""Says which model to use: each one's lift over the best baseline or rival, and a sentence."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.evaluation.scoring import Z_95, Measure
from recspark.frames import described

HELD_OUT = {
    "time": "everything after {cut}",
    "latest": "each user's latest events",
    "hash": "a share of the (user, item) pairs, by hash",
    "given": "the test input",
}


@dataclass(frozen=True)
class Verdict:
    """`ndcg` is by model, at k. `cut` is the moment of a split by time."""

    k: int
    ndcg: Mapping[str, float]
    to_beat: Sequence[str]
    lifts: Sequence[Measure]
    method: str
    cut: str | None
    repeat_share: float | None

    @property
    def reference(self) -> str:
        return best_of(self.to_beat, self.ndcg)

    def sentence(self) -> str:
        held_out = f"Held out: {HELD_OUT[self.method].format(cut=self.cut)}"
        if self.repeat_share is not None:
            held_out += f"; {self.repeat_share:.0%} of its likes are repeats"
        return f"{self._outcome()}.\n{held_out}."

    def _outcome(self) -> str:
        reference, ours = self.reference, [name for name in self.ndcg if name not in self.to_beat]
        theirs = f"{self.ndcg[reference]:.3f}"
        if not ours:
            return f"The best is {reference}, with NDCG@{self.k} {theirs}"
        best = best_of(ours, self.ndcg)
        figures = f"NDCG@{self.k} {self.ndcg[best]:.3f} against {theirs}"
        against = f"{reference}, the best baseline or rival"
        lift = next((lift for lift in self.lifts if lift["model"] == best), None)
        if lift is None or lift["low"] is None:
            return f"There is too little to compare {best} with {against}: {figures}"
        relation = (
            "beats"
            if lift["low"] > 0
            else "loses to"
            if lift["high"] < 0
            else "is not clearly apart from"
        )
        interval = f"95% interval {lift['low']:+.0%} to {lift['high']:+.0%}"
        return f"{best} {relation} {against}: {figures}, {lift['value']:+.0%} ({interval})"


def best_of(names: Collection[str], ndcg: Mapping[str, float]) -> str:
    return max(names, key=ndcg.__getitem__)


def lifts_over(reference: str, measured: DataFrame, k: int) -> list[Measure]:
    """lift = mean NDCG / the reference's mean NDCG - 1, on the same questions.

    The interval is paired: it comes from the spread of each question's difference (the delta
    method), so a question that is hard for both adds nothing to it.
    """
    lists = measured.where((F.col("k") == k) & (F.col("segment") != "new"))
    is_reference = F.col("model") == reference
    theirs = lists.where(is_reference).select("question", F.col("ndcg").alias("theirs"))
    paired = lists.where(~is_reference).join(theirs, "question", "inner")
    moments = paired.groupBy("model").agg(
        F.count("*").alias("questions"),
        F.avg("ndcg").alias("ours"),
        F.avg("theirs").alias("theirs"),
        F.var_samp("ndcg").alias("our_variance"),
        F.var_samp("theirs").alias("their_variance"),
        F.covar_samp("ndcg", "theirs").alias("covariance"),
    )
    with described(measured.sparkSession, f"comparing the lists with those of {reference}"):
        rows = sorted(moments.where(F.col("theirs") > 0).collect())
    lifts = []
    for row in rows:
        ratio, low, high = row.ours / row.theirs, None, None
        if row.questions > 1:
            spread = row.our_variance - 2 * ratio * row.covariance + ratio**2 * row.their_variance
            margin = Z_95 * sqrt(max(round(spread, 14), 0) / row.questions) / row.theirs
            low, high = round(ratio - 1 - margin, 10), round(ratio - 1 + margin, 10)
        lift = {"model": row.model, "segment": "all", "metric": "lift", "k": k}
        lifts.append(
            lift | {"value": round(ratio - 1, 10), "low": low, "high": high, "count": row.questions}
        )
    return lifts
