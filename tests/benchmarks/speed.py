"""Times recspark beside its peers, whole process, and prints Markdown rows.

Suites: targets (the jobs that have peers), shapes (Parquet, long ids, flat popularity), small and
large (every job through every entry point), demo, scale (ten times the large tags), and executors
(one against two at that size, on a standalone cluster).
"""

import argparse
import json
import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.data import SHAPES, inputs
from tests.benchmarks.measure import measure
from tests.cluster.processes import starter
from tests.cluster.standalone import start_cluster
from tests.support import ROOT, SAMPLE, SHARED

JOBS = {
    **dict.fromkeys(["recommend tag-score", "recommend graph", "recommend hybrid"], "tags"),
    **dict.fromkeys(["recommend genre", "recommend content", "recommend popular"], "ratings"),
    **dict.fromkeys(["similar-tags", "similar-items", "describe"], "tags"),
    **{f"suggest-tags {method}": "tags" for method in ("mix", "recency", "graph", "learned")},
    "evaluate": "tags",
}
PEERS = {
    ("recommend tag-score", "large"): ["tag-score"],
    ("recommend tag-score", "small"): ["tag-score-spark"],
    ("recommend hybrid", "large"): ["als-spark"],
    ("recommend genre", "large"): ["genre-spark", "genre"],
    ("similar-tags", "large"): ["similar-tags"],
}
ENTRIES = ("cli", "submit", "api")
SUITES = ("targets", "shapes", "small", "large", "demo", "scale", "executors")
COUNT_BY_GROUP = f"""
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.read.csv("{SAMPLE}/ratings.csv", header=True).groupBy("item").count().collect()
"""


class Benchmark:
    def __init__(self, options):
        self.options, self.root = options, options.data
        self.jobs = [job for job in JOBS if not options.job or job in options.job]

    def _fresh(self, name):
        shutil.rmtree(self.root / name, ignore_errors=True)
        return self.root / name

    def _inputs(self, job, size, shape):
        paths = inputs(self.root, JOBS[job], size, shape, self.options.seed)
        return {k: path for k, path in paths.items() if k != "pairs" or job.startswith("suggest")}

    def ours(self, job, size, shape="text", entry="cli", spark=()):
        paths, out, (first, *rest) = self._inputs(job, size, shape), self._fresh("out"), job.split()
        flags = [w for kind, path in paths.items() for w in (f"--{kind}", path)] + ["--output", out]
        script = ROOT / f"jobs/{first.replace('-', '_')}.py"
        command = {
            "cli": ["recspark", first, *rest, *flags, *(f"--spark={pair}" for pair in spark)],
            "submit": [
                "spark-submit",
                *(f"--conf={pair}" for pair in spark),
                script,
                *rest,
                *flags,
            ],
            "api": [
                sys.executable,
                Path(__file__).with_name("through_api.py"),
                job,
                out,
                *(f"{kind}={path}" for kind, path in paths.items()),
            ],
        }
        return report(f"{job} | {size} {shape} | {entry}", measure(*command[entry]))

    def beside(self, job, size, shape, peers):
        ours = self.ours(job, size, shape)
        folder = next(iter(self._inputs(job, size, shape).values())).parent
        for peer in peers:
            theirs = measure(
                sys.executable, "-B", SHARED / "tools/peers.py", peer, folder, self._fresh("out")
            )
            report(
                f"peer {peer} | {size} {shape} | {theirs.seconds / ours.seconds:.2f}x our time",
                theirs,
            )

    def targets(self):
        for (job, size), peers in PEERS.items():
            if job in self.jobs:
                self.beside(job, size, "text", peers)

    def shapes(self):
        for shape in SHAPES[1:]:
            self.beside(
                "recommend tag-score", "large", shape, ["tag-score"] if shape == "flat" else []
            )

    def small(self, size="small"):
        for job in self.jobs:
            for entry in self.options.entry or ENTRIES:
                self.ours(job, size, entry=entry)

    def large(self):
        self.small("large")

    def demo(self):
        ours = report("demo | sample | cli", measure("recspark", "demo"))
        theirs = measure(sys.executable, "-c", COUNT_BY_GROUP)
        report(f"count by group | sample | {theirs.seconds / ours.seconds:.2f}x our time", theirs)

    def scale(self):
        for size in ("large", "huge"):
            events = self._fresh("events")
            events.mkdir()
            log = ["enabled=true", f"dir={events}", "compress=false", "rolling.enabled=false"]
            usage = self.ours(
                "recommend tag-score", size, spark=[f"spark.eventLog.{s}" for s in log]
            )
            print(
                f"  shuffled {shuffled(events) / 1e9:.2f} GB, "
                f"driver {usage.driver:.2f} GB, JVM {usage.jvm:.2f} GB"
            )

    def executors(self):
        """Each worker is pinned to a core, or a lone one's JVM and Python would use two."""
        home = self._fresh("cluster")
        home.mkdir()
        cores = sorted(os.sched_getaffinity(0))[:2]
        with starter(home) as start:
            url, _ = start_cluster(start, home, [["taskset", "-c", core] for core in cores])
            settings = [f"spark.master={url}", "spark.driver.host=127.0.0.1"]
            settings += ["spark.executor.memory=2g", f"spark.pyspark.python={sys.executable}"]
            for count in (1, 2):
                limit = f"spark.cores.max={count}"
                self.ours("recommend tag-score", "huge", entry="submit", spark=[*settings, limit])
                print(f"  executors {count}; the memory is the driver's alone")


def shuffled(events):
    (log,) = (path for path in events.iterdir() if not path.name.startswith("."))
    tasks = (json.loads(line).get("Task Metrics") for line in log.read_text().splitlines())
    return sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks if task)


def report(label, usage):
    print(f"| {label} | {usage.seconds:.1f} s | {usage.total:.1f} GB |", flush=True)
    return usage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="by default all")
    parser.add_argument("--job", action="append", choices=JOBS, help="by default all")
    parser.add_argument("--entry", action="append", choices=ENTRIES, help="by default all")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one"
    )
    parser.add_argument("--data", type=Path, help="keep the inputs in this folder")
    options = parser.parse_args()
    if not (SHARED / "tools").is_dir():
        sys.exit(f"skipped: the data generator and the peers are not in {SHARED / 'tools'}")
    with tempfile.TemporaryDirectory() as scratch:
        options.data = (options.data or Path(scratch)).resolve()
        print(f"seed {options.seed}")
        # The first run compiles the kernels and writes the JVM's class archive.
        measure("recspark", "demo")
        for suite in options.suite or SUITES:
            getattr(Benchmark(options), suite)()


if __name__ == "__main__":
    main()
