"""Saved models are published tables, so they are versioned and rolled back as lists are."""

import json
import os
from collections.abc import Mapping

from pyspark.sql import DataFrame, SparkSession

import recspark
from recspark.errors import DataError
from recspark.models.hybrid.model import FittedHybrid, Hybrid
from recspark.publish.consumers import load_at, published_folder
from recspark.publish.publisher import Publisher, Publishing
from recspark.publish.tables import job_of, kind_of
from recspark.schema import MODEL_TABLES
from recspark.settings import flag


def model_tables(spark: SparkSession, output: str, job: str) -> Mapping[str, DataFrame]:
    """Return the current model of a job or, if the folder has one model only, that."""
    folder = published_folder(spark, output)
    locations = folder.tables()
    jobs = [job_of(table) for table in locations if kind_of(table) == MODEL_TABLES[0]]
    if not jobs:
        cure = flag("save_model", value=True, in_python="recspark.save_model")
        raise DataError(f"{output} has no saved model. Publish one with {cure}.")
    if job not in jobs and len(jobs) > 1:
        raise DataError(
            f"{output} has the models of several jobs: {', '.join(jobs)}.\n"
            "Rank with a job of one of those names."
        )
    owner = job if job in jobs else jobs[0]
    return {
        kind: load_at(spark, folder, locations[f"{owner}/{kind}".lstrip("/")])
        for kind in MODEL_TABLES
    }


def load_model(spark: SparkSession, output: str | os.PathLike[str], job: str = "") -> FittedHybrid:
    """Return the model that a run, or `save_model`, published in a folder."""
    tables = model_tables(spark, os.fspath(output), job)
    (row,) = tables["model_settings"].select("settings").collect()
    return FittedHybrid(Hybrid(repeats=json.loads(row.settings)["task"]["repeats"]), tables)


def save_model(fitted: FittedHybrid, output: str | os.PathLike[str]) -> None:
    """Publish what `Hybrid.fit` returned, as a run of its own."""
    spark = fitted.tables[MODEL_TABLES[0]].sparkSession
    publisher = Publisher(spark, Publishing(output=os.fspath(output)))
    tables = {
        name: publisher.write_table(name, table) | {"inputs": [], "min_ratio": 0}
        for name, table in fitted.tables.items()
    }
    moments = {"as_of": None, "as_of_given": False, "newest_event": None}
    publisher.publish(
        {"version": recspark.__version__, **moments, "settings": {}, "inputs": {}, "tables": tables}
    )
