"""A cluster's own defaults: a Hive metastore, and a file system that is not the local one.

Like HDFS, ViewFs refuses to rename a file over another.
"""

import shutil

from tests.cluster.nightly import config
from tests.cluster.processes import IN_ONE_SESSION, SUBMIT, call
from tests.support import ROOT, SAMPLE, Published

KEYS = """
output = "/data/out"
view_database = "recs"
export = { format = "parquet", database = "site", tables = ["tags/recommendations"] }
"""


def test_a_path_with_no_scheme_means_one_thing_to_every_command(write, tmp_path, nightly_results):
    data, out = tmp_path / "data", Published(tmp_path / "data/out")
    shutil.copytree(SAMPLE, data / "in")
    write("data/nightly.toml", KEYS + config("/data/in"))
    defaults = write(
        "conf/spark-defaults.conf",
        f"""
        spark.hadoop.fs.defaultFS viewfs://c/
        spark.hadoop.fs.viewfs.mounttable.c.link./data {data.as_uri()}
        spark.hadoop.hive.exec.scratchdir /data/hive
        spark.sql.warehouse.dir viewfs://c/data/warehouse
        spark.sql.catalogImplementation hive
        """,
    )
    site = {"cwd": tmp_path, "SPARK_CONF_DIR": str(defaults.parent)}
    nightly = "viewfs://c/data/nightly.toml"

    call(*SUBMIT, "--master=local[2]", ROOT / "jobs/run.py", nightly, **site)
    said = call(
        *SUBMIT,
        *IN_ONE_SESSION,
        f"run {nightly} --k 2",
        f"rollback /data/out --config {nightly}",
        **site,
    )
    assert said.index("(120 rows)\n") < said.index("(600 rows)\n")
    assert out.everything() == nightly_results
    assert len(out.runs()) == 2

    assert "viewfs" in call("recspark", "show", "/data/out", code=5, **site)
    assert "Recommended to" in call("recspark", "show", out.path.as_uri(), **site)
