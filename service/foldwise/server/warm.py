"""Run once by the process that workers are forked from, so that each starts with everything loaded."""

import gc
import json
from importlib import import_module
from typing import Any

import numpy as np

import foldwise
from foldwise import engine, formats
from foldwise.limits import IN_PROCESS
from foldwise.media import JSON, Format
from foldwise.options import MODELS

_LOADED_ON_USE = (
    "foldwise.stats.models",
    "foldwise.formats.report",
    "scipy.sparse.csgraph",
    "scipy.spatial",
    "scipy.stats",
)


def up() -> None:
    for name in _LOADED_ON_USE:
        import_module(name)
    # These calls reach every kernel, which compiles it or loads it from numba's cache.
    groups = np.repeat(np.arange(24), np.arange(1, 25) ** 2)
    foldwise.split(groups=groups, n_splits=7, n_repeats=2)
    foldwise.split(groups=groups, labels=groups % 3)
    foldwise.repair(groups=groups, folds=np.arange(len(groups)) % 2)
    buffered: dict[str, Any] = {"buffer": {"metric": "euclidean", "threshold": 1}}
    foldwise.split(features=np.arange(200.0), **buffered)
    ids = json.dumps({"groups": [f"id {group}" for group in groups], "labels": (groups % 2).tolist()}, indent=2)
    request = formats.read("folds", ids.encode(), Format(JSON), {}, IN_PROCESS)
    list(formats.write(engine.run("folds", request, IN_PROCESS, "lists"), JSON))
    for model in MODELS.values():
        model.parse({})
    gc.freeze()  # or the collector would copy every shared page into each worker


if __name__ == "__main__":
    up()
