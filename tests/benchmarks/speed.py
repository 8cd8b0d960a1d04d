"""Times recspark beside its peers, whole process, and prints Markdown rows.

Suites: targets (the jobs that have peers), shapes (Parquet, long ids, flat popularity), small and
large (every job, entry point and format), rules, saved (ranking from a saved model), demo,
overhead (hybrid and evaluate beside popular, on small events), scale (ten times the large inputs),
and executors (one against two, on a standalone cluster).
"""

import argparse
import json
import os
import secrets
import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path

from tests.benchmarks.data import EVENT_WEIGHTS, SHAPES, inputs, one_user_in, ruled
from tests.benchmarks.measure import measure
from tests.cluster.processes import starter
from tests.cluster.standalone import start_cluster
from tests.support import ROOT, SAMPLE

JOBS = {
    **dict.fromkeys(["recommend tag-score", "recommend graph"], "tags"),
    **dict.fromkeys(["recommend hybrid", "recommend trending", "similar-items"], "events"),
    **dict.fromkeys(["recommend genre", "recommend content", "recommend popular"], "ratings"),
    **dict.fromkeys(["similar-tags", "describe"], "tags"),
    **{f"suggest-tags {method}": "tags" for method in ("mix", "recency", "graph", "learned")},
    "bought-together": "baskets",
    "evaluate": "events",
}
PEERS = {
    ("recommend tag-score", "tags"): ["tag-score"],
    ("recommend hybrid", "events"): ["als"],
    ("recommend hybrid", "tags"): ["als-spark"],
    ("recommend genre", "ratings"): ["genre-spark", "genre"],
    ("similar-tags", "tags"): ["similar-tags"],
}
ENTRIES = ("cli", "submit", "api")
SUITES = (
    "targets",
    "shapes",
    "small",
    "large",
    "rules",
    "saved",
    "demo",
    "overhead",
    "scale",
    "executors",
)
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

    def _inputs(self, job, size, shape="text", kind=None):
        paths = inputs(self.root, kind or JOBS[job], size, shape, self.options.seed)
        return {k: path for k, path in paths.items() if k != "pairs" or job.startswith("suggest")}

    def ours(self, job, size, shape="text", entry="cli", spark=(), paths=None, more=(), out="out"):
        paths, (first, *rest) = paths or self._inputs(job, size, shape), job.split()
        out = self._fresh(out)
        flags = [w for kind, path in paths.items() for w in (f"--{kind}", path)]
        flags += ["--output", out, *more]
        if "events" in paths:
            flags += ["--event-weights", *(f"{n}={w}" for n, w in EVENT_WEIGHTS.items())]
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
        return report(
            f"{job} | {size} {next(iter(paths))}, {shape} | {entry}", measure(*command[entry])
        )

    def beside(self, job, size, shape, peers, kind=None):
        paths = self._inputs(job, size, shape, kind)
        ours = self.ours(job, size, shape, paths=paths)
        for peer in peers:
            self._peer(peer, paths, ours)

    def _peer(self, peer, paths, ours):
        script, folder = Path(__file__).with_name("peers.py"), next(iter(paths.values())).parent
        command = [sys.executable, script, peer, folder, self._fresh("out")]
        # implicit runs its own threads, and is much slower if BLAS does too.
        theirs = measure(*["env", "OPENBLAS_NUM_THREADS=1"] * (peer == "als"), *command)
        report(f"peer {peer} | the same | {theirs.seconds / ours.seconds:.2f}x our time", theirs)

    def targets(self):
        for (job, kind), peers in PEERS.items():
            if job in self.jobs and kind in (self.options.kind or [kind]):
                self.beside(job, "large", "text", peers, kind)

    def rules(self):
        job = "recommend hybrid"
        paths = self._inputs(job, "large")
        flags = ruled(paths, self.options.seed)
        plain = self.ours(job, "large")
        usage = self.ours(job, "large", paths={"events": paths["events"]}, more=flags)
        print(f"  with all the rules: {usage.seconds / plain.seconds:.2f}x the time")

    def saved(self):
        job = "recommend hybrid"
        paths = self._inputs(job, "large")
        full = self.ours(job, "large", more=["--save-model"], out="model")
        model = ["--model", self.root / "model"]
        self._peer("als", paths, self.ours(job, "large", more=model))
        few = paths | {"events": one_user_in(100, paths["events"])}
        usage = self.ours(job, "large", paths=few, more=model)
        print(f"  1% of the users: {usage.seconds / full.seconds:.2f}x the full run's time")

    def shapes(self):
        for shape in SHAPES[1:]:
            self.beside(
                "recommend tag-score", "large", shape, ["tag-score"] if shape == "flat" else []
            )

    def small(self, size="small"):
        shapes, entries = self.options.shape or SHAPES[:2], self.options.entry or ENTRIES
        for job, shape, entry in product(self.jobs, shapes, entries):
            self.ours(job, size, shape, entry)

    def large(self):
        self.small("large")

    def demo(self):
        ours = report("demo | sample | cli", measure("recspark", "demo"))
        theirs = measure(sys.executable, "-c", COUNT_BY_GROUP)
        report(f"count by group | sample | {theirs.seconds / ours.seconds:.2f}x our time", theirs)

    def overhead(self):
        paths = self._inputs("evaluate", "small")
        base = self.ours("recommend popular", "small", paths=paths)
        for job in ("recommend hybrid", "evaluate"):
            print(f"  {self.ours(job, 'small').seconds / base.seconds:.2f}x popular's time")

    def scale(self):
        jobs = [job for job in ("recommend tag-score", "recommend hybrid") if job in self.jobs]
        for job, size in product(jobs, ("large", "huge")):
            events = self._fresh("events")
            events.mkdir()
            log = ["enabled=true", f"dir={events}", "compress=false", "rolling.enabled=false"]
            usage = self.ours(job, size, spark=[f"spark.eventLog.{s}" for s in log])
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
                size = self.options.cluster_size
                self.ours("recommend tag-score", size, entry="submit", spark=[*settings, limit])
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
    parser.add_argument("--kind", action="append", choices=set(JOBS.values()), help="of targets")
    parser.add_argument("--entry", action="append", choices=ENTRIES, help="by default all")
    parser.add_argument("--shape", action="append", choices=SHAPES[:2], help="by default both")
    parser.add_argument(
        "--cluster-size", choices=("large", "huge"), default="huge", help="of executors"
    )
    parser.add_argument(
        "--warm", action="store_true", help="skip the first run, which fills caches"
    )
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one"
    )
    parser.add_argument("--data", type=Path, help="keep the inputs in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.data = (options.data or Path(scratch)).resolve()
        print(f"seed {options.seed}")
        # The first run compiles the kernels and writes the JVM's class archive.
        if not options.warm:
            measure("recspark", "demo")
        for suite in options.suite or SUITES:
            getattr(Benchmark(options), suite)()


if __name__ == "__main__":
    main()
