"""Compiled loops that keep the best k of a row. `ranking.top` is their front."""

import numpy as np

from recspark.arrays import Array
from recspark.compiled import kernel
from recspark.ranking.candidate_kernels import admits, holds

# Anything this close to the k-th score may round up to it.
NEARLY = 1 - 2e-9
SMALLEST_SCORE = 1e-200


@kernel
def rounded(score: float) -> float:
    """Round a positive score to ten significant digits, so that equal sums tie."""
    scale = 10.0 ** (9 - np.floor(np.log10(score)))
    return float(np.rint(score * scale) / scale)


@kernel
def round_all(scores: Array) -> None:
    for at in range(len(scores)):
        if abs(scores[at]) >= SMALLEST_SCORE:
            scores[at] = np.sign(scores[at]) * rounded(abs(scores[at]))


@kernel
def threshold(scores: Array) -> float:
    """Return the least unrounded score that could still enter a list."""
    return float(max(scores[-1] * NEARLY, SMALLEST_SCORE))


@kernel
def beats(score: float, entry: int, other_score: float, other_entry: int) -> bool:
    return score > other_score or (score == other_score and entry < other_entry)


@kernel
def insert(entries: Array, scores: Array, entry: int, score: float) -> None:
    """Put a rounded score into a list that is sorted best first, if it belongs there."""
    place = len(entries) - 1
    if not beats(score, entry, scores[place], entries[place]):
        return
    while place and beats(score, entry, scores[place - 1], entries[place - 1]):
        entries[place], scores[place] = entries[place - 1], scores[place - 1]
        place -= 1
    entries[place], scores[place] = entry, score


@kernel
def offer(entries: Array, scores: Array, entry: int, score: float) -> None:
    if score >= threshold(scores):
        insert(entries, scores, entry, rounded(score))


@kernel
def best_of_rows(
    starts: Array, columns: Array, values: Array, entries: Array, scores: Array
) -> None:
    for row in range(len(entries)):
        row_entries, row_scores = entries[row], scores[row]
        floor = threshold(row_scores)
        for at in range(starts[row], starts[row + 1]):
            # Counts tie often, and rounding is slow.
            loses_tie = values[at] == row_scores[-1] and columns[at] > row_entries[-1]
            if values[at] >= floor and not loses_tie:
                offer(row_entries, row_scores, columns[at], values[at])
                floor = threshold(row_scores)


@kernel
def extend_from_lists(
    list_starts: Array,
    listed: Array,
    list_of_row: Array,
    lasting: tuple[Array, ...],
    candidates: tuple[Array, ...],
    entries: Array,
    depths: Array,
) -> None:
    """Fill each row's free places from its list, skipping what it has or must not have.

    `depths` gets the place of each new entry among the `lasting` candidates of that list.
    """
    for row in range(len(entries)):
        place, depth = np.count_nonzero(entries[row] >= 0), 0
        had = np.sort(entries[row, :place])
        for at in range(list_starts[list_of_row[row]], list_starts[list_of_row[row] + 1]):
            if place == entries.shape[1]:
                break
            entry = listed[at]
            if admits(lasting, row, entry):
                depth += 1
                if admits(candidates, row, entry) and not holds(had, 0, len(had), entry):
                    entries[row, place], depths[row, place] = entry, depth
                    place += 1
