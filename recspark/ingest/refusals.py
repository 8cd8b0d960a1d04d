"""Why an input that has been read cannot be used, and what the user can do about it."""

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from recspark.errors import DataError, worded
from recspark.ingest.lists import choose_separator, spaced_genre
from recspark.ingest.values import likely_date_format
from recspark.settings import flag

if TYPE_CHECKING:
    from recspark.ingest.source import Source
    from recspark.ingest.summary import Summary

EMPTY = "the {} is empty"
NO_NUMBER = "the {} is not a number"
POINT_IN_DOUBT = "the point in the weight may mark thousands or decimals"
UNREAD_TIME = "the time is neither Unix time nor ISO 8601"
NAMED_ZONE = "the time names its zone by letters that have several meanings"
FUTURE = "the time is more than two days in the future"
OPEN_QUOTE = "a quote is not closed where its cell ends"
ESCAPED_QUOTE = "a quote follows a backslash"
CUT_SHORT = "the file ends in the middle of a time"
LOST_DIGITS = "the {} is too large for its floating-point type, which has lost its last digits"
NOT_JSON = "the line is not a JSON object"
SPELL_ALIKE = "Spell the ids the same way in each."
_MAY_BE_EMPTY = ("deny_items", "interests")


def refuse_unusable(summary: "Summary", source: "Source") -> None:
    if summary.fatal:
        raise DataError(min(summary.fatal))
    for find in (_differing_parts, _unclear_times, _malformed_rows, _no_rows, _unclear_lists):
        for problem in find(summary, source):
            raise DataError(problem)


def undecodable(origin: str, kind: str, encoding: str) -> str:
    for_all = worded(f" or {flag('encoding')}", "", "")
    return (
        f"{origin} is not {encoding} text.\nName its encoding with {flag(kind, 'encoding')}"
        f"{for_all}, such as latin-1, cp1252, gbk or utf-16."
    )


def no_genres(origin: str) -> str:
    one, several = (
        flag("items", "column", value={"genres": name}, in_python=python)
        for name, python in (("NAME", "withColumnRenamed"), ("FIRST..LAST", "an array of names"))
    )
    return (
        f"{origin} has no genres.\nName their column with {one}, "
        f"or a column of 0 and 1 for each genre with {several}"
    )


def parts_differ(one: str, its: list[str], other: str, theirs: list[str]) -> str:
    return (
        f"the parts of an input must agree on their columns, but {one} has {', '.join(its)}, "
        f"and {other} has {', '.join(theirs)}.\nMend one of them, or leave it out of the path."
    )


def respelt(role: str, one: str, its: str, other: str, theirs: str) -> str:
    return (
        f"{one} and {other} spell their {role}s differently: the one has ids like {its!r}, "
        f"and the other like {theirs!r}.\n{SPELL_ALIKE}"
    )


def _differing_parts(summary: "Summary", source: "Source") -> Iterator[str]:
    # Deny lists add up, whether they bar items for all or for some.
    may_differ = {"user"} if source.kind == "deny_items" else set()
    for one, other in combinations(summary.parts, 2):
        for role in one.whole_ids.keys() & other.whole_ids.keys():
            if ("." in one.whole_ids[role]) != ("." in other.whole_ids[role]):
                yield respelt(
                    role, one.file, one.whole_ids[role], other.file, other.whole_ids[role]
                )
        ours, theirs = ([r for r in part.columns if r not in may_differ] for part in (one, other))
        # Without a header, a part may be the rest of one that has its columns in another order.
        order_is_known = one.has_header and other.has_header
        if set(ours) != set(theirs) or (ours != theirs and not order_is_known):
            described = [
                [*part.columns.values(), *([] if part.has_header else ["it seems (no header)"])]
                for part in (one, other)
            ]
            yield parts_differ(one.file, described[0], other.file, described[1])


def _malformed_rows(summary: "Summary", source: "Source") -> Iterator[str]:
    read = summary.rows + summary.rejected + summary.after_as_of
    # A row of a deny list that was set aside would let its item through.
    is_strict = source.kind == "deny_items"
    if summary.rejected <= (0 if is_strict else source.options.max_bad_share * read):
        return
    shown = [f"  {file}: {why}: {row!r}" for file, row, why in summary.examples]
    cures = [cure for reason, cure in _cures(summary, source).items() if reason in summary.reasons]
    drop = f"{source.kind}.where(...)"
    share = flag(source.kind, "max_bad_share", in_python=drop)
    last = "Mend them." if is_strict else f"Mend them, or set a share of them aside with {share}."
    first = f"{source.origin} has malformed rows, {summary.rejected:,} of {read:,}:"
    yield "\n".join([first, *shown, *cures, last])


def _cures(summary: "Summary", source: "Source") -> dict[str, str]:
    kind, cures = source.kind, {}
    for role, name in summary.columns.items():
        condition = (name if name.isidentifier() else f"`{name}`") + " IS NOT NULL"
        where = flag(kind, "where", value=condition, in_python=f"{kind}.where({condition!r})")
        cure = f"To leave out the rows with no {role}, use {where}"
        if role in ("time", "weight"):
            none = flag(kind, "column", value={role: "none"}, in_python=f"{kind}.drop({name!r})")
            cure += f"; to do without {role}s, {none}"
        elif role == "rating":
            cure += f"; to count them as seen, {flag(kind, 'unrated', value='')}"
        cures[EMPTY.format(role)] = cure
    time_format = flag(kind, "time_format", value="%d/%m/%Y", in_python="to_timestamp")
    backslash = flag(kind, "option", value={"escape": "\\"})
    unrated = flag(kind, "unrated", value="WORD")
    return cures | {
        NO_NUMBER.format("rating"): f'If a word means "not rated", name it with {unrated}',
        UNREAD_TIME: f"Give the format of the times, as with {time_format}",
        POINT_IN_DOUBT: "Write 1.200 as 1200 or as 1,2.",
        NAMED_ZONE: "Write each zone as an offset, such as -0800.",
        FUTURE: f"To leave out later events, give {flag('as_of')}.",
        OPEN_QUOTE: f"For line breaks inside cells, add {flag(kind, 'multiline')}.",
        ESCAPED_QUOTE: f"If backslashes escape quotes, add {backslash}",
        "the row has 2 columns, not 1": (
            f"If that is one id, add {flag(kind, 'separator', value='tab')}"
        ),
        NOT_JSON: f"If the file is not UTF-8, name its {flag(kind, 'encoding')}.",
    }


def _no_rows(summary: "Summary", source: "Source") -> Iterator[str]:
    if not summary.rows and source.kind not in _MAY_BE_EMPTY:
        kept = f" that {flag(source.kind, 'where')} keeps" if source.options.where else ""
        when = f" at or before {flag('as_of')}" if summary.after_as_of else ""
        yield f"{source.origin} has no rows{kept}{when}."


def _unclear_lists(summary: "Summary", source: "Source") -> Iterator[str]:
    if source.options.list_separator:
        return
    for role, evidence in summary.evidence.items():
        doubt = choose_separator(role, evidence).doubt
        if role == "genres":
            doubt = doubt or spaced_genre(summary.genres, evidence)
        if doubt:
            space, comma = (
                flag(
                    source.kind, "list_separator", value=mark, in_python=f"split({role}, {text!r})"
                )
                for mark, text in (("space", " "), (",", ","))
            )
            yield (
                f"{source.origin}: it is not clear what separates the {role}: {doubt}.\n"
                f"Name it, as with {space} or {comma}"
            )


def _unclear_times(summary: "Summary", source: "Source") -> Iterator[str]:
    if found := likely_date_format(summary.date_formats):
        as_date, as_seconds = (
            flag(source.kind, "time_format", value=value, in_python=function)
            for value, function in ((found, "to_timestamp"), ("seconds", "timestamp_seconds"))
        )
        yield (
            f"{source.origin}: its times are numbers that may be dates or Unix time.\n"
            f"Say which with {as_date} or {as_seconds}."
        )
