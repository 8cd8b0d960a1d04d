"""Which ratings are likes."""

from collections import Counter

import numpy as np

from recspark.arrays import Array
from recspark.errors import DataError
from recspark.ingest.summary import Summary
from recspark.settings import flag

# Ratings are counted by the whole number at or above them, and all beyond this one together.
_FARTHEST = 11
# People use the top of a scale. With a smaller share up there, those ratings may be mistakes.
_TOP_SHARE = 0.1
_FEWEST_ZEROS = 10


def count_ratings(ratings: Array) -> Counter[str]:
    steps = np.ceil(ratings).clip(-_FARTHEST, _FARTHEST).astype(np.int64) + _FARTHEST
    return Counter({str(n - _FARTHEST): int(c) for n, c in enumerate(np.bincount(steps)) if c})


def like_threshold(summary: Summary, origin: str, requested: float | None) -> float:
    if "rating" not in summary.ranges:
        if summary.unrated:
            raise DataError(f"{origin} has no likes: all its rows are unrated.")
        return 1.0
    low, high = summary.ranges["rating"]
    counts = Counter({int(step): count for step, count in summary.rating_counts.items()})
    scale, setting = f"{origin} has ratings from {low:g} to {high:g}", flag("min_rating")
    if not summary.unrated_is_named and _is_marker(low, high, counts):
        marker = flag("ratings", "unrated", value=int(low))
        raise DataError(
            f'{scale}, and {low:g} may mean "not rated".\nIf it does, say so with {marker}. '
            f"If it is a dislike, use {flag('ratings', 'unrated', value='none')}."
        )
    if requested is None:
        _refuse_unclear(scale, high, counts)
    threshold = requested if requested is not None else 4.0 if high <= 5 else 8.0
    if high < threshold:
        raise DataError(f"{scale}, so none reaches min_rating {threshold:g}.\nLower {setting}.")
    return threshold


def _is_marker(low: float, high: float, counts: Counter[int]) -> bool:
    """Say whether the lowest rating stands apart from the scale that the others are on."""
    if low != int(low) or high <= 1 or high == -low:
        return False
    if low < 0:
        return sum(step < 0 for step in counts) == 1
    is_a_spike = counts[0] >= _FEWEST_ZEROS and counts[0] > counts[1] + counts[2]
    return low == 0 and high <= 10 and is_a_spike


def _refuse_unclear(scale: str, high: float, counts: Counter[int]) -> None:
    cure = (
        f"Say which are likes with {flag('min_rating')}. "
        f'Name a value that means "not rated" with {flag("ratings", "unrated")}.'
    )
    if not 1 < high <= 10:
        raise DataError(f"{scale}.\n{cure}")
    smaller_scale = 1 if high <= 5 else 5
    steps = [count for step, count in counts.items() if step > smaller_scale]
    # With nothing between it and the smaller scale, a rating needs more company to be believed.
    is_apart = len(steps) == 1 and high > smaller_scale + 1 and len(counts) > 3
    if (above := sum(steps)) < _TOP_SHARE * (1 + is_apart) * counts.total():
        raise DataError(
            f"{scale}, but only {above:,} of {counts.total():,} are above {smaller_scale}, "
            f"so the scale is in doubt.\n{cure}"
        )
