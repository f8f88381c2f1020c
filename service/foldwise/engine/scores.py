"""POST /scores: per-row scores in, honest intervals and comparisons out."""

from functools import partial
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.answer import Answer, Shape
from foldwise.arrays import Floats, first_rows
from foldwise.audit.bootstrap import MOST_RESAMPLED
from foldwise.audit.scores import Model, compare, summarize
from foldwise.audit.warnings import about_ids
from foldwise.dataset.columns import Column, brief
from foldwise.dataset.ids import read_ids
from foldwise.dataset.keys import arrange, suiting_both
from foldwise.dataset.numbers import read_floats
from foldwise.dataset.read import column_of, columns_of, count_rows, read_keys
from foldwise.dataset.row_order import by_values
from foldwise.errors import InvalidRequestError, quote, warning
from foldwise.limits import Limits
from foldwise.options import ScoreOptions
from foldwise.request import Request

_FEW_GROUPS = 10


def run(request: Request, limits: Limits, shape: Shape) -> Answer:
    options = ScoreOptions.parse(request.options)
    for field, what in ("scores", "a score or loss per row"), ("groups", "the id of each row's group"):
        if field not in request.columns:
            raise InvalidRequestError("missing_column", field, f"/scores needs `{field}`: {what}.")
    n_rows = count_rows(request, None, limits)
    ids = read_keys(request, options)
    columns = columns_of(request, "scores")
    scores = {column.name: _read_scores(column, options) for column in columns}
    order = partial(by_values, [scores[name] for name in sorted(scores)])
    arrangement = suiting_both(*arrange(ids, [], options, order))
    groups, *crossed = arrangement.groupings
    if crossed:
        detail = "Crossed keys have no single group to resample. Send the key whose new members matter most."
        raise InvalidRequestError("option_not_supported", "combine_groups", detail)
    models = {
        column.name: Model(scores[column.name], groups.codes, is_float32=column.values.type == pa.float32())
        for column in columns
    }
    if list(models) == ["scores"]:
        models = {"score": models["scores"]}
    draws = 2 * options.n_resamples * min(groups.count, MOST_RESAMPLED)
    visits = comb(len(models) + 1, 2) * (4 * n_rows + draws + 100_000)
    limits.check(
        "max_row_visits", visits, "steps of resampling", "Send fewer models, or lower `n_resamples`.", "scores"
    )
    body: dict[str, Any] = {"n_rows": n_rows, "n_groups": groups.count, "confidence": options.confidence}
    folds, n_folds = None, 0
    if column := column_of(request, "folds"):
        names = read_ids(column, normalize=True)
        limits.check("max_splits", names.count * len(models), "folds x models", "Check the `folds` column.", "folds")
        folds, n_folds = names.codes, names.count
        body["fold_names"] = brief(names.values(first_rows(folds, n_folds + 1)[:n_folds]))
    body["models"] = {name: summarize(model, folds, n_folds, options) for name, model in models.items()}
    body["comparisons"] = [
        {"models": [first, second], **compare(models[first], models[second], options)}
        for first, second in combinations(models, 2)
    ]
    body["warnings"] = list(about_ids(arrangement.keys))
    name, summary = min(body["models"].items(), key=lambda model: model[1]["n_groups"])
    if (count := summary["n_groups"]) < _FEW_GROUPS:
        effect = "so there is no interval" if count == 1 else "so its interval is rough"
        message = f"{quote(name)} has scores for only {count} group(s), {effect}. Only more groups can help."
        body["warnings"].append(warning("few_groups", message, n_groups=count))
    return Answer("scores", body)


def _read_scores(column: Column, options: ScoreOptions) -> Floats:
    if len(column.name) > 200:
        raise InvalidRequestError("invalid_column", "scores", f"{column.title} has too long a name. Shorten it.")
    values = column.spread(read_floats(column, options.decimal))
    if np.isnan(values).all():
        raise InvalidRequestError("invalid_column", "scores", f"{column.title} has no scores. Send at least one.")
    return values
