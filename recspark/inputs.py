"""The columns of every input."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Contract:
    """The columns of an input. Each entry of `required` lists columns of which one must exist."""

    required: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...] = ()
    doc: str = ""

    @property
    def roles(self) -> tuple[str, ...]:
        return (*(role for choice in self.required for role in choice), *self.optional)


_PAIR = (("user",), ("item",))
INPUTS = {
    "taggings": Contract((*_PAIR, ("tags", "tag")), ("time",), "user, item, tags or tag, [time]"),
    "ratings": Contract(_PAIR, ("rating", "time"), "user, item, [rating], [time]"),
    "events": Contract(
        _PAIR,
        ("event", "weight", "time", "basket"),
        "user, item, [event], [weight], [time], [basket]",
    ),
    "items": Contract(
        (("item",),), ("title", "genres", "tags", "text"), "item, [title], [genres], [tags], [text]"
    ),
    "pairs": Contract(_PAIR, ("time",), "user, item, [time]: the posts to suggest tags for"),
    "interests": Contract(
        (("user",), ("tag", "tags", "genre", "genres")), (), "user, tag or genre"
    ),
    "users": Contract((("user",),), (), "the users who get lists; by default everyone"),
    "allow_items": Contract((("item",),), (), "the only items that may be listed"),
    "deny_items": Contract(
        (("item",),), ("user",), "items that must not be listed; with a user, for that user"
    ),
    "model": Contract(
        (("item",),), (), "a folder with a saved model: rank with it, and do not learn"
    ),
    "test": Contract(
        _PAIR,
        ("rating", "tags", "tag", "event", "weight", "time"),
        "held-out events, in place of a split",
    ),
    "lists": Contract(
        (*_PAIR, ("rank",)),
        ("tag", "rival"),
        "a rival's user, item, [tag], rank; for several, give NAME=PATH each",
    ),
}
# The inputs whose rows are things that users did.
EVENT_INPUTS = ("taggings", "ratings", "events")
ITEM_FILTERS = ("allow_items", "deny_items")
# These say who gets lists and what may be in them. A job in a config may have its own.
LIST_FILTERS = ("users", *ITEM_FILTERS)
