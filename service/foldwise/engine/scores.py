"""POST /scores: per-row scores in, honest intervals and comparisons out."""

from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.answer import Answer, Shape
from foldwise.arrays import Floats, Ints, first_rows, summable
from foldwise.audit.bootstrap import MOST_RESAMPLED
from foldwise.audit.scores import Model, compare, summarize
from foldwise.audit.warnings import about_ids
from foldwise.dataset.columns import Column, brief
from foldwise.dataset.ids import read_ids
from foldwise.dataset.numbers import read_floats
from foldwise.dataset.read import column_of, columns_of, count_rows, group, read_keys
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
    keys = read_keys(request, options)
    groups, *crossed = group(keys, [], options)
    if crossed:
        detail = "Crossed keys have no single group to resample. Send the key whose new members matter most."
        raise InvalidRequestError("option_not_supported", "combine_groups", detail)
    columns = columns_of(request, "scores")
    scores = [_read_scores(column, options) for column in columns]
    codes = groups.codes
    lacks_ids = any(ids.has_missing for key in keys for ids in key.ids)
    if lacks_ids and options.missing_groups == "separate":
        codes = _in_score_order(codes, scores)
    models = {
        column.name: Model(values, codes, is_float32=column.values.type == pa.float32())
        for column, values in zip(columns, scores, strict=True)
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
        ids = read_ids(column, normalize=True)
        limits.check("max_splits", ids.count * len(models), "folds x models", "Check the `folds` column.", "folds")
        folds, n_folds = ids.codes, ids.count
        body["fold_names"] = brief(ids.values(first_rows(folds, n_folds + 1)[:n_folds]))
    body["models"] = {name: summarize(model, folds, n_folds, options) for name, model in models.items()}
    body["comparisons"] = [
        {"models": [first, second], **compare(models[first], models[second], options)}
        for first, second in combinations(models, 2)
    ]
    body["warnings"] = list(about_ids(keys))
    name, summary = min(body["models"].items(), key=lambda model: model[1]["n_groups"])
    if (count := summary["n_groups"]) < _FEW_GROUPS:
        effect = "so there is no interval" if count == 1 else "so its interval is rough"
        message = f"{quote(name)} has scores for only {count} group(s), {effect}. Only more groups can help."
        body["warnings"].append(warning("few_groups", message, n_groups=count))
    return Answer("scores", body)


def _in_score_order(codes: Ints, scores: list[Floats]) -> Ints:
    """Number the groups by their scores. Those without an id are numbered by row, which would steer the resampling."""
    traits = []
    for values in scores:
        is_scored = ~np.isnan(values)
        amounts, _ = summable(np.where(is_scored, values - np.nanmin(values), 0))
        traits += [np.bincount(codes, is_scored), np.bincount(codes, amounts)]
    order = np.lexsort(traits[::-1])
    return np.argsort(order).take(codes)


def _read_scores(column: Column, options: ScoreOptions) -> Floats:
    if len(column.name) > 200:
        raise InvalidRequestError("invalid_column", "scores", f"{column.title} has too long a name. Shorten it.")
    values = column.spread(read_floats(column, options.decimal))
    if np.isnan(values).all():
        raise InvalidRequestError("invalid_column", "scores", f"{column.title} has no scores. Send at least one.")
    return values
