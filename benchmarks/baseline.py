"""The app that a team would write first: FastAPI, pydantic, scikit-learn and orjson. It has no diagnostics."""

import sys

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Response
from pydantic import BaseModel
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, TimeSeriesSplit

app = FastAPI()


class Folds(BaseModel):
    groups: list[int] | list[str] | None = None
    labels: list[int] | list[str] | None = None
    times: list[str] | None = None
    n_splits: int = 5


@app.get("/readyz")
def readyz():
    return {}


@app.post("/folds")
def folds(request: Folds):
    if request.times:
        order = np.argsort(np.array(request.times, "datetime64[us]"), kind="stable")
        pairs = [
            (np.sort(order[train]), np.sort(order[test]))
            for train, test in TimeSeriesSplit(request.n_splits).split(order)
        ]
    else:
        groups, labels = np.asarray(request.groups), request.labels and np.asarray(request.labels)
        splitter = GroupKFold if labels is None else StratifiedGroupKFold
        pairs = splitter(request.n_splits).split(groups, labels, groups)
    answer = {"splits": [{"train": train, "test": test} for train, test in pairs]}
    return Response(orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[-1]), log_level="warning", timeout_keep_alive=600)
