"""An answer in a few lines of text, for a terminal or a notebook; the report opens with the same words."""

from collections.abc import Sequence
from typing import Any

_MOST_LINES = 12

Table = tuple[list[str], list[list[str]]]


def summarize(body: dict[str, Any]) -> str:
    lines = [headline(body), *(f"{name}: {value}" for name, value in facts(body))]
    tables = score_tables(body) if "models" in body else [split_table(body, range(min(body["n_splits"], _MOST_LINES)))]
    for table in tables:
        lines += ["", *_aligned(table)]
    if body.get("n_splits", 0) > _MOST_LINES:
        lines.append(f"... and {body['n_splits'] - _MOST_LINES:,} more splits")
    notes = [f"leak ({found['kind']}): {found['message']}" for found in body.get("violations", ())]
    notes += [f"warning ({found['code']}): {found['message']}" for found in body["warnings"]]
    if notes:
        lines += [
            "",
            *notes[:_MOST_LINES],
            *([f"... and {len(notes) - _MOST_LINES} more"] * (len(notes) > _MOST_LINES)),
        ]
    return "\n".join(lines)


def headline(body: dict[str, Any]) -> str:
    n_groups = body.get("diagnostics", body)["n_groups"]
    data = f"{body['n_rows']:,} rows" + (f" in {n_groups:,} groups" if n_groups else "")
    if "models" in body:
        return f"Scores of {data}, with {body['confidence'] * 100:g}% intervals"
    splits = f"{body['n_splits']:,} split{'s' * (body['n_splits'] > 1)} of {data}"
    return f"{body.get('strategy') or ('No leak found' if body['valid'] else 'Leak found')}: {splits}"


def facts(body: dict[str, Any]) -> list[tuple[str, str]]:
    if "models" in body:
        return []
    diagnostics = body["diagnostics"]
    balance = diagnostics["balance"]
    bound = (
        " (optimal)"
        if balance["optimal"]
        else f" (lower bound {balance['lower_bound']:.3g})" * bool(balance["lower_bound"])
    )
    found = [("checked", ", ".join(body["checked"]))] if "checked" in body else []
    if balance["imbalance"] is not None:
        found.append(("imbalance", f"{balance['imbalance']:.3g}{bound}"))
    if diagnostics.get("icc") is not None:
        size = diagnostics["effective_sample_size"]
        found.append(("effective sample size", f"{size:,.0f} (ICC {diagnostics['icc']:.3f})"))
    if duplicates := diagnostics.get("duplicates"):
        found.append(("duplicates", f"{duplicates['n_sets']:,} sets, {duplicates['share_of_rows']:.1%} of rows"))
    return [*found, ("fingerprint", body["fingerprint"])]


def split_table(body: dict[str, Any], numbers: Sequence[int]) -> Table:
    splits = [body["diagnostics"]["splits"][number] for number in numbers]
    columns: dict[str, list[Any]] = {"split": list(numbers)}
    for name in ("name", "repeat", "group", "fold", "n_train", "n_validation", "n_test", "n_unused", "n_test_groups"):
        values = [split.get(name) for split in splits]
        if name in ("group", "fold") and name in splits[0]:
            values = list(map(str, values))
        if any(value is not None and (value or name != "n_unused") for value in values):
            columns[name.removeprefix("n_").replace("_", " ")] = values
    if any(isinstance(split.get("test_labels"), float) for split in splits):
        columns["test mean"] = [split["test_labels"] for split in splits]
    if "test_times" in splits[0]:
        for title, end in ("test from", "start"), ("to", "end"):
            columns[title] = [split["test_times"] and str(split["test_times"][end]) for split in splits]
    if "inner" in splits[0]:
        columns["inner splits"] = [len(split.get("inner", ())) for split in splits]
    return list(columns), [[cell(value) for value in row] for row in zip(*columns.values(), strict=True)]


def score_tables(body: dict[str, Any]) -> list[Table]:
    models = [
        [cell(value) for value in (name, model["mean"], model["ci"], model["naive_ci"], model.get("fold_std"))]
        for name, model in body["models"].items()
    ]
    pairs = [
        [cell(" - ".join(pair["models"])), cell(pair["mean_difference"]), cell(pair["ci"])]
        + [cell(pair[test] and pair[test]["p_value"]) for test in ("t_test", "wilcoxon")]
        + [cell(pair["cohens_d"])]
        for pair in body["comparisons"]
    ]
    tables = [(["model", "mean", "interval by group", "naive interval", "fold std"], models)]
    return tables + [(["models", "difference", "interval", "t-test p", "Wilcoxon p", "Cohen's d"], pairs)] * bool(pairs)


def cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(cell, value))}]"
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)  # a caller's text must not drive the terminal
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else f"{value:,}"


def _aligned(table: Table) -> list[str]:
    rows = [table[0], *table[1]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(text.rjust(width) for text, width in zip(row, widths, strict=True)) for row in rows]
