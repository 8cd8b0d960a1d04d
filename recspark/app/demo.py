"""Runs the jobs on the sample that ships in the package."""

import tempfile
from importlib.resources import files

from recspark.app.config import make_plan, read_config
from recspark.app.runner import run
from recspark.app.site_settings import as_spark_reads
from recspark.publish.browse import Browser
from recspark.report.show import show

_SAMPLE = files("recspark") / "sample"


def run_demo(output: str | None) -> None:
    config = read_config(str(_SAMPLE / "demo.toml"))
    for options in config["inputs"].values():
        options["path"] = str(_SAMPLE / options["path"])
    with tempfile.TemporaryDirectory(prefix="recspark-demo-") as scratch:
        output = output or scratch
        run(make_plan({**config, "output": output}))
        browser = Browser(as_spark_reads(output))
        print("\nThe films, users, ratings and tags of this sample are all invented.")
        show(browser, user="u01")
        print("\nThis user has no history, and ticked one interest at sign-up.")
        show(browser, user="newcomer", jobs=["hybrid"])
        print("\nNobody has rated or tagged this film yet.")
        show(browser, item="f37")
        show(browser, tag="heist")
