"""Turns Spark's and Java's failures into short messages without credentials."""

import logging
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from recspark.app.secrets import Secrets
from recspark.errors import DataError, RecsparkError
from recspark.settings import flag

_UNREADABLE_FILE = re.compile(
    r"FAILED_READ_FILE|CANNOT_READ_FILE|error while reading file|EOFException"
)
_FAILED_FILE = re.compile(r"(?:reading file|footer for file:) (\S*[^\s.])")
_CAUSE = re.compile(
    r"(?:^|Caused by: |: )((?:[\w$]+\.)*\w*(?:Error|Exception)\b:? .+)", re.MULTILINE
)
_LIBRARIES = ("py4j", "pyspark", "grpc")
_SILENCE = logging.NullHandler()
# All that is left to see after a local task has run out of memory, which ends the JVM.
_JVM_STOPPED = re.compile(
    r"does not exist in the JVM|SparkContext was shut down|SparkContext\.dagScheduler\(\)\" is null"
)
_STOPPED = "Spark's JVM stopped, perhaps for lack of memory."
_LONGEST_CAUSE = 500
_MORE_MEMORY = (
    f"\nRaise spark.driver.memory and spark.executor.memory, or lower {flag('block_mb')}."
)
_MORE_DETAIL = f"\nAdd {flag('verbose', value=True)} for the full trace."


@contextmanager
def explained(
    secrets: Secrets,
    verbose: bool,
    kind: type[RecsparkError] = RecsparkError,
    doing: str = "the run failed",
) -> Iterator[None]:
    if not verbose:
        # Py4J logs a trace of its own for each broken connection.
        logging.getLogger().addHandler(_SILENCE)
    try:
        yield
    except RecsparkError as error:
        raise type(error)(*map(secrets.hide, error.args)) from None
    except Exception as error:
        # A signal in the middle of a call to the JVM breaks the connection, and so the clean-up.
        if stop := _interruption_behind(error):
            raise stop from None
        # By name, since a client of Spark Connect has no Py4J to import.
        if isinstance(error, ConnectionError) or type(error).__name__ == "Py4JNetworkError":
            raise RecsparkError(_STOPPED + _MORE_MEMORY) from None
        if not (isinstance(error, OSError) or type(error).__module__.startswith(_LIBRARIES)):
            raise
        text = secrets.hide_all_traces(str(error))
        if verbose:
            print(secrets.hide_all_traces(traceback.format_exc()), file=sys.stderr)
        raise _short(text, kind, doing, verbose) from None


def _interruption_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error


def _short(text: str, kind: type[RecsparkError], doing: str, verbose: bool) -> RecsparkError:
    causes = _CAUSE.findall(text) or text.strip().splitlines()[:1] or ["Spark stopped"]
    cause, cure = causes[-1], "" if verbose else _MORE_DETAIL
    if _UNREADABLE_FILE.search(text):
        kind, doing = DataError, "cannot read an input"
        file = _FAILED_FILE.search(text)
        cause = (f"{file[1]}: " if file and file[1] not in cause else "") + cause.split(": ", 1)[-1]
        cure = f"\nThe file may be damaged or cut short, or have changed during the run.{cure}"
    if "No suitable driver" in text:
        cure = "\nAdd the driver's jar to spark.jars, and name its class in the option `driver`."
    if has_stopped := _JVM_STOPPED.search(text):
        cause = _STOPPED
    if has_stopped or "OutOfMemoryError" in text:
        cure = _MORE_MEMORY
    return kind(f"{doing}: {cause[:_LONGEST_CAUSE]}{cure}")
