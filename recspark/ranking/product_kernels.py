"""Compiled loops of the product. `ranking.product` is their front and explains the layout.

In `where`, a feature has (start, end) of its postings, or (its dense row, -1).
"""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel
from recspark.ranking.candidate_kernels import admits
from recspark.ranking.select_kernels import beats, insert, rounded, threshold

_LANES = 64
# Revisiting a posting costs about as much as scanning this many sums.
_SUMS_PER_POSTING = 12
_STEPS_PER_SEARCH = 40


@kernel
def rank_tile(
    active: Array,
    starts: Array,
    features: Array,
    weights: Array,
    candidates: tuple[Array, ...],
    where: Array,
    columns: Array,
    values: Array,
    dense: Array,
    targets: Array,
    entries: Array,
    scores: Array,
) -> None:
    """Offer one tile's targets to the lists of the active queries."""
    width = len(targets)
    sums = np.zeros(-(-width // _LANES) * _LANES)
    hits, hit_sums = np.empty(width, np.int32), np.empty(width)
    for query in active:
        own = features[starts[query] : starts[query + 1]]
        work = _accumulate(own, weights[starts[query] :], where, columns, values, dense, sums)
        if not work:
            continue
        best_entries, best_scores = entries[query], scores[query]
        floor = threshold(best_scores)
        if work * _SUMS_PER_POSTING < width:
            count = _harvest_postings(own, where, columns, sums, floor, hits, hit_sums)
        else:
            count = _harvest_all(sums, floor, hits, hit_sums)

        last_sum = score = 0.0
        for hit in range(count):
            if hit_sums[hit] < floor:
                continue
            # Long runs of ties are common, and rounding is slow.
            if hit_sums[hit] != last_sum:
                last_sum = hit_sums[hit]
                score = rounded(last_sum)
            target = targets[hits[hit]]
            if beats(score, target, best_scores[-1], best_entries[-1]) and admits(
                candidates, query, target
            ):
                insert(best_entries, best_scores, target, score)
                floor = threshold(best_scores)


@kernel
def _accumulate(
    own: Array,
    weights: Array,
    where: Array,
    columns: Array,
    values: Array,
    dense: Array,
    sums: Array,
) -> int:
    """Add in the order of the features, so that a sum does not depend on the tiling."""
    work = 0
    for at in range(len(own)):
        start, end = where[own[at], 0], where[own[at], 1]
        weight = weights[at]
        if end < 0:
            row = dense[start]
            for column in range(len(row)):
                sums[column] += weight * row[column]
            work += len(row)
        else:
            # Unsigned, so that Numba leaves out its test for negative indices.
            for posting in range(np.uint64(start), np.uint64(end)):
                sums[columns[posting]] += weight * values[posting]
            work += end - start
    return work


@kernel
def _harvest_postings(
    own: Array,
    where: Array,
    columns: Array,
    sums: Array,
    floor: float,
    hits: Array,
    hit_sums: Array,
) -> int:
    count = 0
    for feature in own:
        for posting in range(np.uint64(where[feature, 0]), np.uint64(where[feature, 1])):
            column = columns[posting]
            if sums[column] >= floor:
                hits[count], hit_sums[count] = column, sums[column]
                count += 1
            sums[column] = 0.0
    return count


@kernel
def _harvest_all(sums: Array, floor: float, hits: Array, hit_sums: Array) -> int:
    count = 0
    for block in range(len(sums) // _LANES):
        first = np.uint64(block * _LANES)
        reached = False
        for lane in range(_LANES):
            reached |= sums[first + np.uint64(lane)] >= floor
        if reached:
            for column in range(first, first + np.uint64(_LANES)):
                if sums[column] >= floor:
                    hits[count], hit_sums[count] = column, sums[column]
                    count += 1
    sums[:] = 0.0
    return count


@kernel
def explain(
    cell_starts: Array,
    cells: Array,
    target_starts: Array,
    target_features: Array,
    target_values: Array,
    starts: Array,
    features: Array,
    weights: Array,
    vector: Array,
    reasons: Array,
) -> None:
    """For each target, and each cell of the lists that holds it, find the largest terms."""
    terms = np.empty(reasons.shape[2])
    for target in range(len(target_starts) - 1):
        own = slice(target_starts[target], target_starts[target + 1])
        vector[target_features[own]] = target_values[own]
        for cell in cells[cell_starts[target] : cell_starts[target + 1]]:
            query, place = divmod(cell, reasons.shape[1])
            best = reasons[query, place]
            terms[:] = 0.0
            floor = threshold(terms)
            first, last = starts[query], starts[query + 1]
            # A target with few features looks them up, and does not go through a long query.
            is_short = (own.stop - own.start) * _STEPS_PER_SEARCH < last - first
            for step in range(own.stop - own.start if is_short else last - first):
                at = first + step
                if is_short:
                    feature = target_features[own.start + step]
                    at = first + np.searchsorted(features[first : last - 1], feature)
                    if features[at] != feature:
                        continue
                term = weights[np.uint64(at)] * vector[np.uint32(features[np.uint64(at)])]
                if term >= floor:
                    insert(best, terms, features[at], term)
                    floor = max(floor, terms[-1])
        vector[target_features[own]] = 0.0
