"""Starts Spark's JVM with no setting on its command line, which all users of a machine see."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from pyspark import SparkContext

from recspark.app.site_settings import spark_defaults_text

JAVA_OPTIONS = "spark.driver.extraJavaOptions"
_SUBMIT_ARGUMENTS = "PYSPARK_SUBMIT_ARGS"


def launch_jvm(settings: Mapping[str, str], private: Path) -> subprocess.Popen[bytes]:
    """Hand the settings over in files in a `private` folder, and return the JVM's process."""
    settings = dict(settings)
    if JAVA_OPTIONS in settings:
        options = private / "java.options"
        options.write_text("\n".join(map(_java_argument, shlex.split(settings[JAVA_OPTIONS]))))
        settings[JAVA_OPTIONS] = shlex.quote(f"@{options}")
    # A properties file takes the place of spark-defaults.conf, so it begins with that.
    lines = [f"{_escaped(name)}={_escaped(value)}" for name, value in settings.items()]
    properties = private / "spark.properties"
    properties.write_text("\n".join([spark_defaults_text(), "", *lines]), encoding="utf-8")
    theirs = os.environ.get(_SUBMIT_ARGUMENTS, "pyspark-shell")
    os.environ[_SUBMIT_ARGUMENTS] = f"--properties-file {shlex.quote(str(properties))} {theirs}"
    try:
        SparkContext._ensure_initialized()
    finally:
        os.environ[_SUBMIT_ARGUMENTS] = theirs
    return SparkContext._gateway.proc  # type: ignore[union-attr]


def _escaped(text: str) -> str:
    return "".join(f"\\u{ord(c):04x}" if c in "\\\n\r\t =:#!" else c for c in text)


def _java_argument(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
