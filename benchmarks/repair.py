"""Rows that /repair moves, beside an exact solver on small cases and beside its own lower bound on large ones."""

import time

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

import foldwise
from benchmarks.harness import heading, ms, row


def leaky(seed, n_groups, shares, n_classes, leak):
    """Groups dealt into parts, and then a share of the rows dealt again on their own."""
    draw = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), 1 + draw.geometric(0.15, n_groups))
    parts = draw.choice(len(shares), n_groups, p=shares)[groups]
    parts = np.where(draw.random(len(groups)) < leak, draw.choice(len(shares), len(groups), p=shares), parts)
    labels = np.where(draw.random(len(groups)) < 0.7, groups % n_classes, draw.integers(0, n_classes, len(groups)))
    return {"groups": groups, "labels": labels, "folds": parts}


def band(labels, folds, tolerance):
    """The least and the most rows, of all and of each class, that each part may hold: parts x (1 + classes)."""
    columns = np.column_stack([np.ones(len(labels)), np.eye(labels.max() + 1)[labels]])
    before = np.eye(folds.max() + 1)[folds].T @ columns
    shares, totals = before[:, :1] / len(labels), columns.sum(axis=0)
    slack = np.maximum(tolerance * np.minimum(shares, 0.2) * totals, tolerance / 0.05)
    reach = abs(before - shares * totals) + slack + 1e-9
    low = shares * totals - reach
    low[:, 0] = np.maximum(low[:, 0], 1)
    return columns, low, shares * totals + reach


def fewest_moves(groups, labels, folds, tolerance):
    columns, low, high = band(labels, folds, tolerance)
    members = np.eye(groups.max() + 1)[groups].T
    held = members @ np.eye(len(low))[folds]
    one_part = LinearConstraint(np.kron(np.eye(len(held)), np.ones(len(low))), 1, 1)
    loads = np.einsum("gc,pq->pcgq", members @ columns, np.eye(len(low))).reshape(low.size, -1)
    within = LinearConstraint(loads, low.ravel(), high.ravel())
    costs = held.sum(axis=1, keepdims=True) - held
    solved = milp(
        costs.ravel(), constraints=[one_part, within], integrality=1, bounds=Bounds(0, 1), options={"mip_rel_gap": 0}
    )
    return round(solved.fun)


def main():
    designs = [0.8, 0.2], [0.6, 0.2, 0.2], [0.25] * 4
    heading("Small cases, 12 each", "groups", "rows dealt again", "equal to the solver", "worst")
    for n_groups in (15, 40, 80):
        for leak in (0.1, 1.0):
            ratios = []
            for seed in range(12):
                case = leaky(seed, n_groups, designs[seed % 3], 2 + seed % 2, leak)
                found = foldwise.repair(**case).repair
                ratios.append(
                    found["n_rows_changed"] / fewest_moves(**case, tolerance=found["tolerance"])
                    if found["tolerance"]
                    else 1
                )
            row(n_groups, f"{leak:.0%}", ratios.count(1), f"{max(ratios) - 1:+.1%}")
    heading("100,000 groups", "parts", "rows dealt again", "rows moved", "over the bound", "time")
    for shares in designs:
        for leak in (0.02, 0.1, 1.0):
            case, start = leaky(0, 100_000, shares, 5, leak), time.perf_counter()
            found = foldwise.repair(**case).repair
            over = found["n_rows_changed"] / found["lower_bound"] - 1
            row(
                len(shares),
                f"{leak:.0%}",
                f"{found['n_rows_changed']:,}",
                f"{over:+.1%}",
                ms(time.perf_counter() - start),
            )


if __name__ == "__main__":
    main()
