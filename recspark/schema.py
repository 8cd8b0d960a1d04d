"""The columns of every DataFrame that passes from one stage to the next.

Between ingest and the lists, an item, tag, genre or word is an `int`: its code in the vocabulary.
"""

# A row for each batch of an input. The maps are keyed by role, such as user, item, tag or time.
# Row n of a batch has the item `names["item"][codes["item"][n]]` and the time `numbers["time"][n]`.
# A list has a code for each entry, and `rows` says which row of the batch the entry belongs to.
BATCHES = (
    "input string, summary string, digest long, names map<string, array<string>>, "
    "codes map<string, array<int>>, rows map<string, array<int>>, "
    "numbers map<string, array<double>>, titles array<string>, "
    "rejects array<struct<file: string, row: string, reason: string>>"
)

# `histories` has a row for each user: `user string`, and a column for each of these tables that the
# inputs fill. A table is a struct of parallel arrays, or a boolean if it has nothing but the user.
# Each is given with its input, and with the list that it has a row for each entry of.
HISTORY_TABLES: dict[str, tuple[str, str | None]] = {
    "taggings": ("taggings", None),
    "tag_uses": ("taggings", "tag"),
    "ratings": ("ratings", None),
    "events": ("events", None),
    # Not read, but added by `features.worth`.
    "event_totals": ("events", "total"),
    "interests": ("interests", None),
    "interest_tags": ("interests", "tag"),
    "interest_genres": ("interests", "genre"),
    "users": ("users", None),
    "user_values": ("users", "value"),
    "deny_items": ("deny_items", None),
    "pairs": ("pairs", None),
    "test": ("test", None),
    "test_tags": ("test", "tag"),
    "lists": ("lists", None),
    "list_tags": ("lists", "tag"),
}
# The type of each array of those tables; any other is of doubles.
HISTORY_TYPES = dict.fromkeys(("item", "tag", "genre", "feature", "value", "event", "rival"), "int")
HISTORY_TYPES["basket"] = "bigint"

# A row for each row of the catalogue. `unnamed_words` are from columns that the user did not name.
CATALOGUE = (
    "item int, title string, tags array<int>, genres array<int>, words array<int>, "
    "unnamed_words array<int>"
)

FEATURES = {
    "item_tags": "item int, tag int, uses bigint",
    "tag_stats": "tag int, users bigint, uses bigint",
    "item_stats": "item int, fans bigint",
    "item_vectors": "item int, feature int, weight double, is_reason boolean",
    "item_values": "item int, value int",
    "genre_shares": "item int, genre int, share double",
}

# A saved model. `models/hybrid/saving.py` has the columns; the first has a row for each `item`.
MODEL_TABLES = ("model_items", "model_features", "model_settings")

# The kinds of reason that are the id of an item.
ITEM_REASONS = ("item", "again")
SHELF_COLUMNS = "shelf string, shelf_rank int"
OUTPUTS = {
    "recommendations": (
        "user string, item string, score double, rank int, source string, because array<string>, "
        "because_kinds array<string>"
    ),
    "fallback": "item string, score double, rank int",
    "profiles": "user string, genre string, weight double, rank int",
    "genre_lists": "genre string, item string, score double, rank int",
    "similar_tags": "tag string, similar string, score double, rank int",
    "similar_items": (
        "item string, similar string, score double, rank int, because array<string>, "
        "because_kinds array<string>"
    ),
    "bought_together": "item string, similar string, score double, rank int, baskets long",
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
