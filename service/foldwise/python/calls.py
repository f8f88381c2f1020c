"""The calls as Python methods, and their in-process form."""

import warnings
from os import PathLike
from typing import Any, Unpack

from foldwise import engine
from foldwise.answer import Answer, raise_if_leaking
from foldwise.errors import FoldwiseWarning
from foldwise.limits import IN_PROCESS
from foldwise.notices import likely_mistakes
from foldwise.options import Call
from foldwise.python.inputs import to_request
from foldwise.python.keywords import InspectKeywords, RepairKeywords, ScoreKeywords, SplitKeywords, VerifyKeywords
from foldwise.python.results import Folds, Inspection, Scores, Verdict
from foldwise.python.same_rows import index_of, snapshot
from foldwise.request import Request


class Calls:
    """Runs each call in this process, so that no id leaves the machine.

    A column argument is an array (a list, NumPy, pandas, polars or Arrow), the name of a column of `data`, a list of
    names, or a dict of named arrays. The options are those of the HTTP API.
    """

    def answer(self, call: Call, request: Request) -> Answer:
        return engine.run(call, request, IN_PROCESS, "summary")

    def split(
        self,
        data: Any = None,
        *,
        groups: Any = None,
        labels: Any = None,
        times: Any = None,
        end_times: Any = None,
        weights: Any = None,
        features: Any = None,
        per: Any = None,
        **options: Unpack[SplitKeywords],
    ) -> Folds:
        """Make splits that cannot leak. The result iterates (train, test) and works as scikit-learn's `cv`."""
        columns = {"groups": groups, "labels": labels, "times": times, "end_times": end_times}
        columns |= {"weights": weights, "features": features, "per": per}
        if isinstance(data, str | PathLike) or options.get("parts"):
            options.setdefault("output", "table")  # a file's other columns are kept only when it is asked for
        answer = self.answer("folds", to_request("folds", data, {**columns, **options}))
        _warn(answer)
        return Folds(answer, index_of(data, *columns.values()), snapshot(data))

    def verify(
        self,
        data: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        folds: Any = None,
        splits: Any = None,
        **options: Unpack[VerifyKeywords],
    ) -> Verdict:
        """Check a `folds` column, or `splits`: (train, test) pairs or a `Folds`. Raises `LeakageError` on a leak."""
        columns = {"groups": groups, "times": times, "folds": folds, "splits": splits}
        answer = self.answer("verify", to_request("verify", data, {**columns, **options}))
        raise_if_leaking(answer)
        _warn(answer)
        return Verdict(answer)

    def inspect(
        self, data: Any = None, *, labels: Any = None, folds: Any = None, **options: Unpack[InspectKeywords]
    ) -> Inspection:
        """Find what could leak in a whole table, or in `parts`, from its values alone."""
        answer = self.answer("inspect", to_request("inspect", data, {"labels": labels, "folds": folds, **options}))
        _warn(answer)
        return Inspection(answer)

    def repair(
        self,
        data: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        folds: Any = None,
        splits: Any = None,
        **options: Unpack[RepairKeywords],
    ) -> Folds:
        """Take what `verify` takes, and give the nearest splits that do not leak."""
        columns = {"groups": groups, "times": times, "folds": folds, "splits": splits}
        if isinstance(data, str | PathLike) or options.get("parts"):
            options.setdefault("output", "table")
        answer = self.answer("repair", to_request("repair", data, {**columns, **options}))
        _warn(answer)
        return Folds(answer, index_of(data, groups, times, folds), snapshot(data))

    def scores(
        self,
        data: Any = None,
        *,
        scores: Any = None,
        groups: Any = None,
        folds: Any = None,
        **options: Unpack[ScoreKeywords],
    ) -> Scores:
        """Means of per-row scores or losses, with intervals that resample whole groups."""
        columns = {"scores": scores, "groups": groups, "folds": folds}
        answer = self.answer("scores", to_request("scores", data, {**columns, **options}))
        _warn(answer)
        return Scores(answer)


def _warn(answer: Answer) -> None:
    for code, message in likely_mistakes(answer.body["warnings"]).items():
        warnings.warn(f"{code}: {message}", FoldwiseWarning, stacklevel=3)


_in_process = Calls()
split, verify, scores = _in_process.split, _in_process.verify, _in_process.scores
inspect, repair = _in_process.inspect, _in_process.repair
