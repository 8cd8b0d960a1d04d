"""The driver is killed at twenty points between its first write and the end of publishing."""

import time

from tests.cluster.processes import call, kill, wait_for
from tests.support import SAMPLE

JOB = [
    "recspark",
    "recommend",
    "genre",
    "--ratings",
    SAMPLE / "ratings.csv",
    "--items",
    SAMPLE / "films.csv",
]


def test_twenty_kills_leave_the_published_tables_whole(out, start):
    versions = []
    for k in (3, 2):
        call(*JOB, "--k", k, "--output", out.path)
        versions.append(out.everything())
    assert versions[0] != versions[1]
    timings = out.manifest()["timings"]
    writing = sum(seconds for stage, seconds in timings.items() if stage.startswith("writing"))
    moments = [("writing", writing * n / 12) for n in range(12)]
    moments += [
        ("publishing", seconds) for seconds in (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.08, 0.2)
    ]

    for stage, delay in moments:
        # A killed run's lock would make the next one wait, and so be killed too early to matter.
        for marker in out.path.glob("_locks/*"):
            marker.unlink()
        before = out.latest()
        job = start(*JOB, "--k", 3 if out.everything() == versions[1] else 2, "--output", out.path)
        wait_for(lambda: f"Z {stage}" in job.log.read_text(), pause=0.002)  # noqa: B023
        time.sleep(delay)
        kill(job)
        assert out.everything() in versions
        assert out.latest() == before or out.latest()["runs"][:-1] == before["runs"]

    assert "unfinished" in call("recspark", "runs", out.path)
    call(*JOB, "--k", 3, "--output", out.path)
    assert out.everything() == versions[0]
