"""How evenly each partition shares out the rows and the classes."""

import math

import numpy as np

from foldwise.arrays import Floats, mean_and_std, spread
from foldwise.diagnostics.audit import Audit
from foldwise.plan import Layout
from foldwise.schemas import Balance

_ROUNDING = 1e-14


def balances(audit: Audit) -> list[Balance]:
    """One for each repeat."""
    return [_balance(audit, layout, parts) for layout, parts in zip(audit.plan.layouts, audit.parts, strict=False)]


def worst(by_repeat: list[Balance]) -> Balance:
    return max(by_repeat, key=lambda balance: balance["imbalance"] or 0)


def _balance(audit: Audit, layout: Layout, parts: Floats) -> Balance:
    sizes = parts[:, 0]
    has_targets = True
    if layout.shares is not None:
        shares, test_sizes = layout.shares, sizes[:-1] if layout.scheme.is_k_fold else sizes[-1:]
    elif (
        layout.scheme.final_bucket is not None
    ):  # as a caller gave it: the folds should be alike, whatever the test set
        folds = np.full(len(sizes) - 1, sizes[:-1].mean())
        shares, test_sizes = np.append(folds, sizes[-1]) / sizes.sum(), sizes[:-1]
    elif len(audit.plan) == 1:  # a lone split's own sizes are no target
        shares, test_sizes, has_targets = sizes / max(sizes.sum(), 1), sizes[-1:], False
    else:
        shares, test_sizes = np.full(len(parts), 1 / len(parts)), sizes
    imbalance = _imbalance(parts, shares)
    bound = 0.0
    if layout.one_per_group:
        bound = imbalance
    elif layout.lower_bound:
        bound = layout.lower_bound(imbalance)
    mean, deviation = mean_and_std(test_sizes)
    return {
        "size_spread": audit.amounts(np.array([spread(test_sizes)]))[0],
        "size_cv": deviation / max(mean, 1e-300),
        "imbalance": imbalance if has_targets or audit.data.labels else None,
        "lower_bound": bound,
        "optimal": has_targets and imbalance <= bound,
    }


def _imbalance(parts: Floats, shares: Floats) -> float:
    if np.count_nonzero(parts) + np.count_nonzero(shares) < parts.size + shares.size:
        parts, shares = parts[shares > 0][:, parts.any(axis=0)], shares[shares > 0]
    if not parts.size:
        return 0.0
    errors = parts / parts.sum(axis=0) / shares[:, None] - 1
    imbalance = math.sqrt(np.square(errors, order="F").sum() / errors.size)
    return imbalance if imbalance > _ROUNDING else 0.0
