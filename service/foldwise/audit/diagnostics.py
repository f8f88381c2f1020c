"""The description of a plan that every answer carries."""

from dataclasses import dataclass
from functools import cached_property, reduce
from hashlib import sha256
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Keys, Numbers
from foldwise.audit.correlation import correlations
from foldwise.audit.tally import Tally, Totals, tally
from foldwise.dataset.labels import Classes
from foldwise.dataset.model import Dataset
from foldwise.errors import shorten
from foldwise.plan import Combinations, Layout, Plan

_MOST_CLASSES = 1000  # listed per split
_MOST_CLASS_COUNTS = 200_000  # listed in all

MISSING_CLASS = "(missing)"


@dataclass(frozen=True)
class Audit:
    """A plan's totals. `keys` stand for the rows in the fingerprint."""

    data: Dataset
    plan: Plan
    keys: Keys
    n_listed_splits: int  # in the whole answer, which bounds how many classes each may list

    @cached_property
    def n_bins(self) -> int:
        return self.data.bins_for(self.plan.smallest_share)

    @cached_property
    def tallies(self) -> list[Tally]:
        return [tally(self.data, layout, self.keys, self.n_bins) for layout in self.plan.layouts]

    @cached_property
    def parts(self) -> list[Floats]:
        """The loads of the parts that should be alike, for each partition. A caller's splits count as one."""
        if self.plan.repeated or len(self.tallies) == 1:
            return [tally.parts for tally in self.tallies]
        return [np.concatenate([tally.sides["test"]["loads"] for tally in self.tallies])]

    @cached_property
    def class_columns(self) -> list[tuple[Any, slice]]:
        """Each label, and its columns in the loads."""
        stops = np.cumsum([1, *(label.strata(self.n_bins).count for label in self.data.labels)]).tolist()
        return [(label, slice(*span)) for label, *span in zip(self.data.labels, stops, stops[1:], strict=False)]

    def marks(self) -> list[bytes]:
        """What the fingerprint hashes of each split: it depends on the sides' rows, not on how they were made."""
        return [
            row.astype("<u8").tobytes()
            for tally in self.tallies
            for row in np.column_stack([side["mark"] for side in tally.sides.values()])
        ]

    def describe(self) -> dict[str, Any]:
        data, groups = self.data, self.data.groups
        found: dict[str, Any] = {"n_groups": groups and groups.count, **self._never_tested(), "group_size": None}
        if groups:
            weights = data.table(groups).sizes
            least, most = self.amounts(np.array([weights.min(), weights.max()]))
            sizes = weights * data.weight_unit
            found["group_size"] = {"min": least, "max": most, "mean": float(sizes.mean()), "std": float(sizes.std())}
        if len(data.keys) > 1:
            found["keys"] = {shorten(key.name): key.count for key in data.keys}
        if data.duplicate_sets:
            members = np.bincount(data.duplicate_sets.codes)
            n_rows = int(members[members > 1].sum())
            found["duplicates"] = {
                "n_sets": int(np.count_nonzero(members > 1)),
                "n_rows": n_rows,
                "share_of_rows": n_rows / data.n_rows,
                "largest_set": int(members.max()),
            }
        found["splits"] = self.splits()
        found["balance"] = self.balance()
        if self.plan.repeated:
            found["repeats"] = self._balances
        return found | self._labels()

    @cached_property
    def _balances(self) -> list[dict[str, Any]]:
        return [self._balance(layout, parts) for layout, parts in zip(self.plan.layouts, self.parts, strict=False)]

    def balance(self) -> dict[str, Any]:
        """That of the worst repeat."""
        return max(self._balances, key=lambda balance: balance["imbalance"] or 0)

    def amounts(self, weights: Numbers) -> list[Any]:
        """Weights in the caller's unit: whole numbers where they are."""
        unit = self.data.weight_unit
        return list((weights.astype(np.int64) if unit == 1 else weights * unit).tolist())

    def splits(self) -> list[dict[str, Any]]:
        described: list[dict[str, Any]] = []
        for repeat, (layout, totals) in enumerate(zip(self.plan.layouts, self.tallies, strict=True)):
            columns = self._split_columns(layout, totals)
            if self.plan.repeated:
                columns["repeat"] = [repeat] * layout.scheme.n_splits
            described += [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        return described

    def _split_columns(self, layout: Layout, totals: Tally) -> dict[str, list[Any]]:
        data, sides = self.data, totals.sides.items()
        columns = {f"n_{side}": found["rows"].tolist() for side, found in sides}
        columns["n_unused"] = totals.n_unused.tolist()
        nothing = [None] * layout.scheme.n_splits
        columns |= {f"n_{side}_groups": found["groups"].tolist() if data.groups else nothing for side, found in sides}
        if data.weights is not None:
            columns |= {f"{side}_weight": self.amounts(found["weight"]) for side, found in sides}
        if layout.names is not None and isinstance(layout.scheme, Combinations):
            names = [[layout.names[cell] for cell in cells] for cells in layout.scheme.tested.tolist()]
            noun = "fold" if layout.group_cells is None else "group"
            columns |= {f"{noun}s": names} if layout.scheme.n_tested > 1 else {noun: [name for (name,) in names]}
        if layout.name is not None:
            columns["name"] = [shorten(layout.name)]
        if data.labels:
            columns |= {f"{side}_labels": self._side_labels(found) for side, found in sides if "loads" in found}
        if timeline := data.timeline:
            for side, found in sides:
                ranges = zip(timeline.show(found["first"]), timeline.show(found["last"]), found["rows"], strict=True)
                columns[f"{side}_times"] = [{"start": start, "end": end} if n else None for start, end, n in ranges]
            scale = timeline.scale
            columns["gap"] = [gap if gap is None or scale == 1 else gap / scale for gap in totals.gaps]
        return columns

    @cached_property
    def listed_classes(self) -> dict[str, tuple[Numbers, list[str]]]:
        """For each label of classes, the columns and names of the most common ones."""
        most = min(max(_MOST_CLASS_COUNTS // (self.n_listed_splits * len(self.data.labels)), 2), _MOST_CLASSES)
        listed = {}
        for label, columns in self.class_columns:
            if isinstance(label, Classes):
                classes = np.sort(np.argsort(-self.parts[0][:, columns].sum(axis=0), kind="stable")[:most])
                listed[label.name] = classes + columns.start, class_names(label, classes)
        return listed

    def _side_labels(self, side: Totals) -> list[Any]:
        means = iter(side["means"].T)
        by_label = {}
        for label in self.data.labels:
            if isinstance(label, Classes):
                columns, names = self.listed_classes[label.name]
                values: list[Any] = [
                    dict(zip(names, row, strict=True)) for row in self.amounts(side["loads"][:, columns])
                ]
            else:
                values = [None if mean != mean else mean for mean in next(means).tolist()]
            by_label[shorten(label.name)] = values
        if len(self.data.labels) == 1:
            return values
        return [dict(zip(by_label, row, strict=True)) for row in zip(*by_label.values(), strict=True)]

    def _balance(self, layout: Layout, parts: Floats) -> dict[str, Any]:
        lone = len(self.plan) == 1 or layout.shares is not None
        sizes = parts[-1:, 0] if lone else parts[:, 0]
        shares = np.full(len(parts), 1 / len(parts))
        if lone:
            shares = parts[:, 0] / max(parts[:, 0].sum(), 1) if layout.shares is None else layout.shares
        held = parts[shares > 0][:, parts.any(axis=0)]
        errors = held / held.sum(axis=0) / shares[shares > 0, None] - 1
        imbalance = float(np.sqrt(np.square(errors).mean())) if errors.size else 0.0
        imbalance = imbalance if imbalance > 1e-14 else 0.0
        bound = layout.lower_bound(imbalance) if layout.lower_bound else 0.0
        has_targets = not lone or layout.shares is not None  # a lone split's own sizes are no target
        return {
            "size_spread": self.amounts(np.ptp(sizes, keepdims=True))[0],
            "size_cv": float(sizes.std() / max(sizes.mean(), 1e-300)),
            "imbalance": imbalance if has_targets or self.data.labels else None,
            "lower_bound": bound,
            "optimal": has_targets and imbalance <= bound,
        }

    def _never_tested(self) -> dict[str, Any]:
        groups, n_rows, n_groups = self.data.groups, 0, 0
        masks = [tally.tested for tally in self.tallies if tally.tested is not None]
        if masks:
            tested = reduce(np.logical_or, masks)
            n_rows = self.data.n_rows - int(np.count_nonzero(tested))
            if groups and n_rows:
                seen = np.zeros(groups.count, bool)
                seen[groups.codes.take(np.flatnonzero(tested))] = True
                n_groups = groups.count - int(np.count_nonzero(seen))
        return {"n_never_tested": n_rows, "n_groups_never_tested": groups and n_groups}

    def _labels(self) -> dict[str, Any]:
        data = self.data
        if not data.labels:
            return {}
        described: list[dict[str, Any]] = []
        for label in data.labels:
            described.append({"name": shorten(label.name), "kind": label.kind})
            count = label.strata(self.n_bins).count
            if isinstance(label, Classes):
                described[-1] |= {"n_classes": count, "n_classes_listed": len(self.listed_classes[label.name][1])}
            else:
                described[-1]["n_bins"] = count - bool(label.n_missing)
        found: dict[str, Any] = {"labels": described}
        if data.groups:
            alike = correlations(data, data.groups, self.n_bins)
            for entry, correlation in zip(described, alike, strict=True):
                entry |= correlation
            found |= max(alike, key=lambda correlation: -2 if correlation["icc"] is None else correlation["icc"])
        return found


def class_names(label: Classes, classes: Numbers) -> list[str]:
    """Short, distinct names."""
    names: dict[str, None] = {}
    for code, text in zip(classes.tolist(), label.texts.take(classes).to_pylist(), strict=True):
        name = MISSING_CLASS if text is None else shorten(text, 100)
        names[f"{name} #{code}" if name in names else name] = None
    return list(names)


def fingerprint(n_rows: int, marks: list[bytes]) -> str:
    return sha256(b"%d;" % n_rows + b"".join(b"%d;%b" % (len(mark), mark) for mark in marks)).hexdigest()[:32]
