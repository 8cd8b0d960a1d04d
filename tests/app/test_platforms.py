"""What managed platforms ask of a job, as far as one local session can show it."""

import runpy
import sys

import pytest
from pyspark.errors import AnalysisException

from recspark import Graph, TagScore
from recspark.app.config import read_config
from recspark.app.site_settings import as_spark_reads
from tests.support import ROOT


def test_refused_caches_and_settings_change_no_list(taggings, spark, monkeypatch):
    events = taggings("1 a jazz piano", "2 b jazz", "2 c piano folk", "3 d folk")

    def lists():
        return [sorted(model.recommend(events).collect()) for model in (TagScore(), Graph())]

    def refuse(*_, **__):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] not on this platform")

    expected = lists()
    for method in ("persist", "cache", "unpersist", "localCheckpoint"):
        monkeypatch.setattr(type(events), method, refuse)
    monkeypatch.setattr(type(spark.conf), "set", refuse)
    assert lists() == expected


def test_a_job_script_raises_system_exit_only_when_it_fails(spark, write, out, monkeypatch):
    def run(taggings):
        monkeypatch.setattr(sys, "argv", ["", f"--taggings={taggings}", f"--output={out.path}"])
        runpy.run_path(str(ROOT / "jobs/describe.py"), run_name="__main__")

    run(write("tags.tsv", "1\t2\tjazz\n"))
    assert out.rows("user_tags")
    with pytest.raises(SystemExit, match="3"):
        run(out.path / "absent")


def test_a_stop_that_breaks_the_connection_to_the_jvm_is_still_a_stop(cli, write, monkeypatch):
    def stopped(*_, **__):
        try:
            raise KeyboardInterrupt
        finally:
            raise ConnectionResetError

    monkeypatch.setattr("recspark.publish.publisher.write_table", stopped)
    write("in.csv", "user,item\n1,a\n2,b\n")
    assert "error" not in cli("recommend popular --ratings @in.csv --output @out", code=130).err


def test_a_config_may_be_given_as_an_address(spark, write):
    assert read_config(write("run.toml", "k = 3").as_uri()) == {"k": 3}


def test_show_looks_on_the_default_file_system_as_a_job_does(write, monkeypatch):
    site = "<c><property><name>fs.defaultFS</name><value>viewfs://c/</value></property></c>"
    monkeypatch.setenv("HADOOP_CONF_DIR", str(write("core-site.xml", site).parent))
    monkeypatch.setattr("pyspark.sql.SparkSession.getActiveSession", lambda: None)
    monkeypatch.delenv("PYSPARK_GATEWAY_PORT", raising=False)
    assert as_spark_reads("/data/out") == "viewfs://c/data/out"
    assert as_spark_reads("file:///data/out") == "file:///data/out"
