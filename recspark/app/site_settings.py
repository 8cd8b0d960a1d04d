"""What Spark is set up for on this machine, found without starting a session."""

import errno
import getpass
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pyspark
from pyspark.sql import SparkSession

from recspark.files import ArrowFiles, Files, HadoopFiles, files_of, has_scheme

_DEFAULT_FILE_SYSTEM = "fs.defaultFS"


def is_submitted() -> bool:
    """Tell whether spark-submit started this process, and so has a JVM waiting for it."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def spark_defaults_text() -> str:
    path = _spark_conf_folder() / "spark-defaults.conf"
    return path.read_text(errors="replace") if path.is_file() else ""


def spark_defaults() -> dict[str, str]:
    return dict(re.findall(r"(?m)^\s*(spark\.[^\s=:]+)[ \t=:]+(.*\S)", spark_defaults_text()))


def _spark_conf_folder() -> Path:
    home = os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent
    return Path(os.environ.get("SPARK_CONF_DIR") or Path(home, "conf"))


def _files() -> Files:
    if spark := SparkSession.getActiveSession():
        return files_of(spark)
    if not is_submitted():
        return ArrowFiles()
    pyspark.SparkContext._ensure_initialized()
    gateway = pyspark.SparkContext._gateway
    assert gateway is not None
    hadoop = gateway.jvm.org.apache.spark.deploy.SparkHadoopUtil.get()
    return HadoopFiles(gateway, hadoop.newConfiguration(pyspark.SparkConf()._jconf))


def read_text(path: str) -> str:
    """Read a file from this machine or, given a scheme, from any file system."""
    if not has_scheme(path):
        return Path(path).read_text(encoding="utf-8")
    text = _files().read(path)
    if text is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return text


def as_spark_reads(path: str) -> str:
    """Put a path with no scheme on Hadoop's default file system, where a job would have put it."""
    if has_scheme(path):
        return path
    files = _files()
    if isinstance(files, HadoopFiles):
        qualified = files.qualified(path)
        return path if qualified.startswith("file:") else qualified
    default = _configured_file_system()
    if default.startswith("file:") or "SPARK_REMOTE" in os.environ:
        return path
    absolute = path if path.startswith("/") else f"/user/{getpass.getuser()}/{path}"
    return default.rstrip("/") + absolute


def _configured_file_system() -> str:
    if given := spark_defaults().get(f"spark.hadoop.{_DEFAULT_FILE_SYSTEM}"):
        return given
    for folder in filter(None, [_spark_conf_folder(), os.environ.get("HADOOP_CONF_DIR")]):
        if (site := Path(folder, "core-site.xml")).is_file():
            query = f"property[name='{_DEFAULT_FILE_SYSTEM}']/value"
            if given := ElementTree.parse(site).findtext(query):
                return given.strip()
    return "file:/"
