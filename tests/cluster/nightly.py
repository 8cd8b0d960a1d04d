"""The config that every platform runs, and the parts that `make test-cluster` installs."""

import os

import pytest

from tests.support import ROOT, SAMPLE

PARTS = ROOT / ".venv-parts"
SAMPLE_FILES = ("taggings.csv", "ratings.csv", "films.csv")
_MORE_JOBS = """
inputs.pairs = "{folder}/pairs.csv"
jobs.graph.command = "recommend graph"
jobs.hybrid.command = "recommend hybrid"
jobs.related.command = "similar-items"
jobs.suggest.command = "suggest-tags learned"
"""


def config(folder=SAMPLE, all_models=False):
    return f"""
inputs.taggings = "{folder}/taggings.csv"
inputs.ratings = "{folder}/ratings.csv"
inputs.items = "{folder}/films.csv"
jobs.tags.command = "recommend tag-score"
jobs.genre.command = "recommend genre"
""" + (_MORE_JOBS.format(folder=folder) if all_models else "")


def installed(path):
    if not path.exists():
        assert not os.environ.get("CI"), f"CI must install {path}"
        pytest.skip(f"needs {path}: see .ci/run")
    return path
