"""Which ratings are likes."""

from recspark.errors import DataError
from recspark.ingest.summary import Summary


def like_threshold(summary: Summary, origin: str, requested: float | None) -> float:
    if "rating" not in summary.ranges:
        return 1.0
    low, high = summary.ranges["rating"]
    scale = f"{origin} has ratings from {low:g} to {high:g}"
    if requested is None and not 1 < high <= 10:
        raise DataError(f"{scale}.\nSay which are likes with min_rating (--min-rating).")
    threshold = requested if requested is not None else 4.0 if high <= 5 else 8.0
    if high < threshold:
        raise DataError(
            f"{scale}, so none reaches min_rating {threshold:g}.\nLower it with --min-rating."
        )
    return threshold
