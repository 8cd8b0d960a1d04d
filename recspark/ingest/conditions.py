"""Spark SQL conditions on an input's own columns: `where`, and those of the rules.

Text files have no types, and Spark compares text with a number differently in each ANSI mode. So a
condition sees a text column as the type that it is compared with, or else as its first values are.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.functions import pandas_udf

from recspark.errors import ConfigError
from recspark.ingest.batch import FAULT, KEPT
from recspark.ingest.columns import CONDITION, ID_ROLES, ColumnMatcher
from recspark.ingest.headers import SQL_TEXT, mentioned, sql_name
from recspark.ingest.values import NULL_MARK, parse_times

_NUMBER, _TIME, _TRUTH, _TEXT = "a number", "a time", "true or false", "text"
# How a value of each type is written in a cell.
_SPELLINGS = {
    _NUMBER: r"[-+]?(0|[1-9]\d*)([.,]\d+)?([eE][-+]?\d+)?",
    _TIME: r"\d{4}[-/]\d\d[-/]\d\d([T ].*)?",
    _TRUTH: r"(?i)true|false|yes|no",
}
# What stands for quoted text in a condition, by the type that the text spells.
_QUOTED = {_NUMBER: "'0'", _TIME: "'@'", _TEXT: "'#'"}
_EQUALS = r"\s*(?:==?|!=|<>|<=>|(?:NOT\s+)?\bIN\s*\()\s*"
_COMPARES = rf"(?:{_EQUALS}|\s*(?:[<>]=?|(?:NOT\s+)?\bBETWEEN\b)\s*)"
# The first that fits decides: a type, an operator, and the other operand.
_OPERANDS = (
    (_NUMBER, _COMPARES, r"(?<![\w'`])[-+]?\.?\d[\d.]*(?![\w'`])"),
    (_TRUTH, rf"(?:{_EQUALS}|\s+IS\s+(?:NOT\s+)?)", r"\b(?:true|false)\b"),
    (_TIME, _COMPARES, r"(?:(?:DATE|TIMESTAMP)\s*)?'@'|\b(?:current_|now\(|date_sub|add_months)"),
    (_TEXT, _COMPARES, "'#'"),
    (_TEXT, _EQUALS, "'0'"),
    (_TEXT, r"\s+(?:NOT\s+)?", r"(?:[IR]?LIKE|REGEXP)\b"),
)
_NO_VALUE = ("", NULL_MARK.lower(), "-", "na", "n/a", "nan", "none", "null")
_SAMPLE = 200


@dataclass(frozen=True)
class Conditions:
    """The DataFrames here call their columns `_0`, `_1` and so on, in the order of `headers`.

    `texts` has the positions of the columns that are text only because their file has no types.
    """

    origin: str
    matcher: ColumnMatcher
    time_format: str | None
    headers: Sequence[str]
    roles: Mapping[str, int]
    texts: Collection[int]

    def applied(self, frame: DataFrame, counts_rows: bool) -> tuple[DataFrame, dict[str, Column]]:
        """Return the frame, and the columns that the conditions add to a raw batch.

        Rows that fail `where` stay if they are to be counted. Otherwise Spark can skip them unread.
        """
        verdicts, faults = {}, []
        for number, condition in enumerate(self.matcher.conditions):
            holds, fault = F.col(f"_holds{number}"), F.col(f"_fault{number}")
            frame = self.tried(frame, condition, f"_holds{number}", f"_fault{number}")
            faults.append(fault)
            if number or not self.matcher.where:
                verdicts[f"{CONDITION}:{condition}"] = holds
            elif counts_rows:
                verdicts[KEPT] = holds | fault.isNotNull()
            else:
                frame = frame.where(holds | fault.isNotNull())
        return frame, verdicts | ({FAULT: F.coalesce(*faults)} if faults else {})

    def tried(self, frame: DataFrame, condition: str, holds: str, fault: str) -> DataFrame:
        """Add whether a condition holds, and why not, if a cell that it needs is unreadable."""
        seen, faults = [], []
        for at in mentioned(condition, self.headers):
            kind, header = self._type_for(frame, condition, at), self.headers[at]
            value = F.col(f"_{at}")
            if kind not in (None, _TEXT):
                text = F.trim(value.cast("string"))
                has_value = ~F.lower(text).isin(*_NO_VALUE)
                value = F.when(has_value, self._parsed(at, kind))
                reason = f"{header} is not {kind}, as a condition needs"
                faults.append(F.when(has_value & value.isNull(), reason))
            elif at in self.texts:
                value = F.when(~F.trim(value).isin("", NULL_MARK), F.trim(value))
            seen.append(value.alias(header))
        no_fault = F.lit(None).cast("string")
        try:
            verdict = F.expr(condition)
            why = F.when(verdict.isNull(), F.coalesce(*faults)) if faults else no_fault
            judged = frame.select("*", *seen).select(
                *frame.columns, verdict.alias(holds), why.alias(fault)
            )
            if isinstance(result := judged.schema[holds].dataType, T.BooleanType):
                return judged
            problem = f"It gives {result.simpleString()}, not true or false"
        except PySparkException as error:
            problem = re.split(r" Did you mean| SQLSTATE|; line |\n", str(error).strip())[0]
        raise ConfigError(
            f"the condition {condition!r} cannot be tried on {self.origin}: "
            f"{problem.rstrip('.')}.\n"
            f"Its columns are: {', '.join(self.headers)}. Quote text as 'text', and names as `a b`."
        )

    def _type_for(self, frame: DataFrame, condition: str, at: int) -> str | None:
        """Return the type to read a column as, or None to leave it as it is."""
        code = re.sub(SQL_TEXT, _stand_in, condition)
        name, actual = sql_name(self.headers[at]), frame.schema[f"_{at}"].dataType
        compared = next(
            (
                kind
                for kind, operator, operand in _OPERANDS
                if re.search(
                    f"(?i){name}{operator}(?:{operand})|(?:{operand}){operator}{name}", code
                )
            ),
            None,
        )
        if at not in self.texts:
            is_unix_time = compared == _TIME and isinstance(actual, T.NumericType)
            is_spelt = compared in (_NUMBER, _TRUTH) and isinstance(actual, T.StringType)
            return compared if is_unix_time or is_spelt else None
        if not isinstance(actual, T.StringType):
            return None
        if at in map(self.roles.get, ID_ROLES):
            return _NUMBER if compared == _NUMBER else _TEXT
        if compared or not re.search(rf"(?i){name}(?!\s+IS\s+(NOT\s+)?NULL)", code):
            return compared
        if re.search(rf"(?i)(^|\b(AND|OR|NOT)\b)[\s(]*{name}[\s)]*($|\b(AND|OR)\b)", code):
            spellings = {_TRUTH: f"{_SPELLINGS[_TRUTH]}|[01tfyn]"} | {_NUMBER: _SPELLINGS[_NUMBER]}
            return _sampled_type(frame, at, spellings)
        return _TIME if at == self.roles.get("time") else _sampled_type(frame, at, _SPELLINGS)

    def _parsed(self, at: int, kind: str | None) -> Column:
        """Return a column's values as a type; what does not fit is null."""
        text = F.trim(F.col(f"_{at}").cast("string"))
        if kind == _TIME:
            return _as_time(text, self.time_format if at == self.roles.get("time") else None)
        if kind == _TRUTH:
            return F.expr(f"try_cast(trim(_{at}) AS BOOLEAN)")
        # A double cannot tell long ids apart.
        exact = "DECIMAL(38, 6)" if at in map(self.roles.get, ID_ROLES) else "DOUBLE"
        return F.expr(rf"try_cast(regexp_replace(trim(_{at}), ',(\\d\\d?)$', '.$1') AS {exact})")


def _as_time(text: Column, time_format: str | None) -> Column:
    """Read times as those of the rows are read, and show them as a clock in UTC would."""

    def seconds(cells: pd.Series) -> pd.Series:
        if not time_format:
            # Folders are often named as in `day=20240331`.
            cells = cells.str.replace(r"^(19\d\d|20\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
        column = pa.chunked_array([pa.array(cells, pa.string())])
        return pd.Series(parse_times(column, time_format)).where(lambda found: found.abs() < 1e11)

    parsed = pandas_udf(seconds, T.DoubleType())(text)  # type: ignore[call-overload]
    return F.to_utc_timestamp(F.timestamp_seconds(parsed), F.current_timezone())


def conjuncts(condition: str) -> list[str]:
    """Split a condition at its outermost ANDs: it holds only where all the pieces do."""
    pieces, start, depth, in_between = [], 0, 0, False
    for token in re.finditer(rf"(?i){SQL_TEXT}|`[^`]*`|--.*|[()]|\w+", condition):
        word = token[0].upper()
        depth += (word in ("(", "CASE")) - (word in (")", "END") and depth > 0)
        if depth == 0 and word == "OR":
            return [condition]
        if depth == 0 and word == "AND" and not in_between:
            pieces.append(condition[start : token.start()])
            start = token.end()
        elif depth == 0 and word in ("BETWEEN", "AND"):
            in_between = word == "BETWEEN"
    return [*pieces, condition[start:]]


def _stand_in(quoted: re.Match[str]) -> str:
    fits = (kind for kind in (_NUMBER, _TIME) if re.fullmatch(_SPELLINGS[kind], quoted[0][1:-1]))
    return _QUOTED[next(fits, _TEXT)]


def _sampled_type(frame: DataFrame, at: int, spellings: Mapping[str, str]) -> str:
    cells = frame.select(F.lower(F.trim(f"_{at}")).alias("cell"))
    sample = [row.cell for row in cells.where(~F.col("cell").isin(*_NO_VALUE)).take(_SAMPLE)]
    for kind, spelling in spellings.items():
        if 2 * sum(bool(re.fullmatch(spelling, cell)) for cell in sample) >= len(sample):
            return kind
    return _TEXT
