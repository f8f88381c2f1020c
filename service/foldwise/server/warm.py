"""Run once before any job, so that none waits for an import. The calls here reach every kernel."""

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
_GROUPS = np.repeat(np.arange(24), np.arange(1, 25) ** 2)  # so uneven that they need a search


def up() -> None:
    for name in _LOADED_ON_USE:
        import_module(name)
    foldwise.repair(groups=_GROUPS, folds=np.arange(len(_GROUPS)) % 2)
    buffered: dict[str, Any] = {"buffer": {"metric": "euclidean", "threshold": 1}}
    foldwise.split(features=np.arange(200.0), **buffered)
    foldwise.split(groups=_GROUPS, n_splits=7, n_repeats=2)
    for_tiny_jobs()


def for_tiny_jobs() -> None:
    texts, numbers = [f"id {group}" for group in _GROUPS], _GROUPS.tolist()
    for fields in {"groups": texts, "labels": (_GROUPS % 3).tolist()}, {"groups": numbers, "n_splits": 7}:
        request = formats.read("folds", json.dumps(fields).encode(), Format(JSON), {}, IN_PROCESS)
        list(formats.write(engine.run("folds", request, IN_PROCESS, "lists"), JSON))
    for model in MODELS.values():
        model.parse({})
    gc.freeze()  # or the collector would walk all of it, and so copy every shared page into each worker


if __name__ == "__main__":
    up()
