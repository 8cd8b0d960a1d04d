"""Lists of items for an item, under a job's rules."""

from recspark.arrays import Array
from recspark.models.rules import ItemValues
from recspark.ranking.candidates import Candidates
from recspark.ranking.caps import Order
from recspark.ranking.top import Top


def ruled_neighbours(rules: ItemValues, items: Array, order: Order, k: int) -> Top:
    """Give each item the first k other items in its order that the rules let through."""
    others = Candidates.all_but(items, len(rules.items["eligible"]))
    top = Top.empty(len(items), k, explained=True)
    rules.extend(top, order, rules.candidates(*others.conditions))
    return top
