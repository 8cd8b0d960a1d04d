"""The columns of every output."""

OUTPUTS = {
    "recommendations": (
        "user string, item string, score double, rank int, source string, because array<string>"
    ),
    "profiles": "user string, genre string, weight double, rank int",
    "genre_lists": "genre string, item string, score double, rank int",
    "similar_tags": "tag string, similar string, score double, rank int",
    "similar_items": "item string, similar string, score double, rank int",
    "suggestions": "user string, item string, tag string, score double, rank int",
    "user_tags": "user string, tag string, score double, rank int",
    "item_tags": "item string, tag string, score double, rank int",
    "titles": "item string, title string",
    "rejects": "input string, file string, row string, reason string",
    "metrics": (
        "model string, segment string, metric string, k int, value double, low double, "
        "high double, count long"
    ),
}
