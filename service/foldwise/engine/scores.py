"""POST /scores: per-row scores in, honest intervals and comparisons out."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from math import comb
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from foldwise.answer import ModelsScored, Shape
from foldwise.arrays import Floats, first_rows
from foldwise.dataset.keys import arrange, suiting_both
from foldwise.dataset.read import column_of, columns_of, count_rows, read_keys
from foldwise.dataset.row_order import by_values
from foldwise.diagnostics.warnings import about_ids
from foldwise.errors import InvalidRequestError
from foldwise.limits import Limits
from foldwise.notices import warning
from foldwise.options import ScoreOptions
from foldwise.request import Request
from foldwise.schemas import ModelScores, Notice, ScoresAnswer
from foldwise.values.columns import Column, brief
from foldwise.values.ids import Ids, read_ids
from foldwise.values.numbers import read_floats
from foldwise.wording import quote

_FEW_GROUPS = 10


def run(request: Request, limits: Limits, shape: Shape) -> ModelsScored:
    from foldwise.stats.bootstrap import MOST_RESAMPLED  # SciPy is slow to load, and other calls seldom need it
    from foldwise.stats.models import Model, compare, summarize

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
    folds = _read_folds(request, len(models), limits)
    summaries = {name: summarize(model, folds, options) for name, model in models.items()}
    body: ScoresAnswer = {
        "n_rows": n_rows,
        "n_groups": groups.count,
        "confidence": options.confidence,
        **_fold_names(folds),
        "models": summaries,
        "comparisons": [compare({name: models[name] for name in pair}, options) for pair in combinations(models, 2)],
        "warnings": [*about_ids(arrangement.keys), *_about_few_groups(summaries)],
    }
    return ModelsScored(body)


def _read_folds(request: Request, n_models: int, limits: Limits) -> Ids | None:
    column = column_of(request, "folds")
    if column is None:
        return None
    folds = read_ids(column, normalize=True)
    limits.check("max_splits", folds.count * n_models, "folds x models", "Check the `folds` column.", "folds")
    return folds


class _FoldNames(TypedDict, total=False):
    fold_names: list[Any]


def _fold_names(folds: Ids | None) -> _FoldNames:
    if folds is None:
        return {}
    rows = first_rows(folds.codes, folds.count + 1)[: folds.count]
    return {"fold_names": brief(folds.values(rows))}


def _about_few_groups(summaries: dict[str, ModelScores]) -> Iterator[Notice]:
    name = min(summaries, key=lambda name: summaries[name]["n_groups"])
    if (count := summaries[name]["n_groups"]) < _FEW_GROUPS:
        effect = "so there is no interval" if count == 1 else "so its interval is rough"
        message = f"{quote(name)} has scores for only {count} group(s), {effect}. Only more groups can help."
        yield warning("few_groups", message, n_groups=count)


def _read_scores(column: Column, options: ScoreOptions) -> Floats:
    if len(column.name) > 200:
        raise InvalidRequestError("invalid_column", "scores", f"{column.title} has too long a name. Shorten it.")
    values = column.spread(read_floats(column, options.decimal))
    if np.isnan(values).all():
        raise InvalidRequestError("invalid_column", "scores", f"{column.title} has no scores. Send at least one.")
    return values
