"""The manual's DAG, on a real Airflow 3."""

import re
from datetime import UTC, datetime

from tests.cluster.nightly import PARTS, config, installed
from tests.cluster.processes import call
from tests.support import ROOT

# As the scheduler dates a run, and then with no date, as the trigger button and the API allow.
RUNS = """
from datetime import UTC, datetime
from recommendations import dag
night = datetime(2024, 9, 1, 2, tzinfo=UTC)
for dates in ({"logical_date": night, "run_after": night}, {"logical_date": None}):
    assert dag.test(**dates).state == "success"
"""


def test_a_scheduled_run_and_a_manual_one(write, out, tmp_path, nightly_results):
    airflow = installed(PARTS / "airflow/bin")
    manual = (ROOT / "docs/running.md").read_text()
    (dag,) = (code for code in re.findall(r"(?s)```python\n(.*?)```", manual) if "airflow" in code)
    dags = write("dags/recommendations.py", dag.replace("/srv/recs", str(tmp_path))).parent
    write("nightly.toml", 'output = "out"' + config())
    options = {"cwd": dags, "AIRFLOW_HOME": str(tmp_path), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    started = datetime.now(UTC)

    call(airflow / "airflow", "db", "migrate", **options)
    call(airflow / "python", "-c", RUNS, **options)
    scheduled, by_hand = (datetime.fromisoformat(out.manifest(run)["as_of"]) for run in out.runs())
    assert scheduled == datetime(2024, 9, 1, 2, tzinfo=UTC)
    assert by_hand > started
    assert out.rows("tags/recommendations") == nightly_results["tags/recommendations"]
