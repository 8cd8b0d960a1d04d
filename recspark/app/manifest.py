"""What a run records about itself."""

from dataclasses import asdict
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import recspark
from recspark.app.config import Plan
from recspark.app.secrets import shown
from recspark.errors import WORDINGS
from recspark.ingest.options import Input
from recspark.ingest.summary import Summary
from recspark.ingest.values import iso_time
from recspark.inputs import EVENT_INPUTS
from recspark.settings import Settings

Facts = dict[str, Any]


def manifest_of(plan: Plan, spark_version: str, jobs: Facts, inputs: Facts, tables: Facts) -> Facts:
    newest = max(
        filter(None, (facts.get("newest_event") for facts in inputs.values())), default=None
    )
    return {
        "version": recspark.__version__,
        "spark_version": spark_version,
        "as_of": newest if plan.as_of is None else iso_time(plan.as_of),
        "as_of_given": plan.as_of is not None,
        "newest_event": newest,
        "settings": jobs,
        "inputs": inputs,
        "tables": tables,
        **({"export": _harmless(plan.export)} if plan.export else {}),
    }


def input_facts(kind: str, options: Input, summary: Summary) -> Facts:
    facts = _harmless(options) | summary.facts()
    if kind in EVENT_INPUTS and "time" in summary.ranges:
        facts["newest_event"] = iso_time(summary.ranges["time"][1])
    return facts


def describe_tables(manifest: Facts) -> str:
    def describe(name: str, facts: Facts) -> str:
        fill = f", {facts['fill_rows'] / facts['rows']:.0%} fill" if facts.get("fill_rows") else ""
        return f"{name} ({facts['rows']:,} rows{fill})"

    return ", ".join(describe(*table) for table in manifest["tables"].items())


def with_reasons_spelt(rejects: DataFrame, plan: Plan) -> DataFrame:
    """A reason may name an option, and does so as this run's user would write it."""
    wording = f"${plan.interface:d}"
    return rejects.withColumn("reason", F.regexp_replace("reason", WORDINGS, wording))


def _harmless(settings: Settings) -> Facts:
    facts = {name: value for name, value in asdict(settings).items() if value not in (None, {}, ())}
    if "path" in facts:
        paths = [shown("path", path) for path in facts["path"]]
        facts["path"] = paths[0] if len(paths) == 1 else paths
    if "url" in facts:
        facts["url"] = shown("url", facts["url"])
    if "option" in facts:
        facts["option"] = {name: shown(name, value) for name, value in facts["option"].items()}
    return facts
