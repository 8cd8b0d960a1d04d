"""Runs the jobs on the sample that ships in the package."""

import tempfile
from contextlib import ExitStack
from importlib.resources import files
from importlib.resources.abc import Traversable

from recspark.app.config import Plan, make_plan, read_config
from recspark.app.runner import run
from recspark.app.session import spark_session
from recspark.app.site_settings import as_spark_reads
from recspark.publish.browse import Browser
from recspark.report.progress import Progress
from recspark.report.show import show

_SAMPLE = files("recspark") / "sample"


def run_demo(output: str | None) -> None:
    with ExitStack() as stack:
        output = output or stack.enter_context(tempfile.TemporaryDirectory(prefix="recspark-demo-"))
        films, shop = _plan(_SAMPLE, output), _plan(_SAMPLE / "shop", f"{output}/shop")
        with Progress() as progress:
            stack.enter_context(spark_session(films.runtime, films.secrets(), progress, True))
        run(films)
        run(shop)

        browser = Browser(as_spark_reads(output))
        print("\nThe films, products, users and events of this sample are all invented.")
        show(browser, user="u01")
        print("\nThis user has no history, and ticked one interest at sign-up.")
        show(browser, user="newcomer", jobs=["hybrid"])
        print("\nNobody has rated or tagged this film yet.")
        show(browser, item="f37")
        show(browser, tag="heist")
        print("\nA shop has a log of views, purchases and returns.")
        browser = Browser(as_spark_reads(f"{output}/shop"))
        show(browser, user="c01")
        show(browser, item="p13")


def _plan(folder: Traversable, output: str) -> Plan:
    config = read_config(str(folder / "demo.toml"))
    for options in config["inputs"].values():
        options["path"] = str(folder / options["path"])
    return make_plan({**config, "output": output})
