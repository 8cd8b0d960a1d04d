"""The models that an evaluation compares, and the settings that it tries for each."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from itertools import product
from typing import Any

from recspark.errors import ConfigError, unknown
from recspark.evaluation.baselines import Als, MostBought, PopularTags
from recspark.models.base import Model
from recspark.models.registry import MODELS

MAX_GRID_POINTS = 200
_COMMANDS = {"items": "recommend", "tags": "suggest-tags"}


def models_for(task: str) -> dict[str, type[Model]]:
    every: tuple[type[Model], ...] = (*MODELS.values(), Als, MostBought, PopularTags)
    return {m.command.split()[1]: m for m in every if m.command.startswith(f"{_COMMANDS[task]} ")}


def variants(
    name: str, model: type[Model], grid: Mapping[str, object], common: Mapping[str, object]
) -> list[Model]:
    """Return the model with each combination of the grid's `MODEL.PARAMETER` values."""
    axes: dict[str, list[Any]] = {}
    for key, values in grid.items():
        owner, _, parameter = key.partition(".")
        if owner == name:
            if isinstance(values, str):
                values = [model.parse(parameter, text.strip()) for text in values.split(",")]
            axes[parameter] = list(values) if isinstance(values, list | tuple) else [values]
    points = list(product(*axes.values()))
    if not 0 < len(points) <= MAX_GRID_POINTS:
        raise ConfigError(
            f"the grid of {name} has {len(points):,} points, not 1 to {MAX_GRID_POINTS}."
        )
    shared = {key: value for key, value in common.items() if key in model.names()}
    return [model.from_values(shared | dict(zip(axes, point, strict=True))) for point in points]


def check_grid(task: str, grid: Mapping[str, object]) -> list[str]:
    known, problems = models_for(task), []
    for name in dict.fromkeys(key.partition(".")[0] for key in grid):
        if name not in known:
            problems.append("grid: " + unknown("model", name, known))
            continue
        try:
            variants(name, known[name], grid, {})
        except ConfigError as error:
            problems += [f"grid of {name}: {problem}" for problem in error.args]
    return problems


def as_config(name: str, model: Model) -> str:
    """Write a model as a job to paste into a config."""
    lines = [f"[jobs.{name}]", f"command = {json.dumps(model.command)}"]
    for key, value in asdict(model).items():
        if isinstance(value, dict):
            lines += [
                f"{key}.{json.dumps(inner)} = {json.dumps(entry)}" for inner, entry in value.items()
            ]
        elif value is not None:
            lines.append(f"{key} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"
