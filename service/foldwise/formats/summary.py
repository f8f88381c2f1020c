"""An answer in a few lines of text, for a terminal or a notebook; the report opens with the same words."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from foldwise.answer import Answer, ModelsScored, SplitsChecked, SplitsMade, TableInspected, violations_of
from foldwise.schemas import Balance, Comparison, Diagnostics, Finding, Notice, ScoresAnswer
from foldwise.wording import counted, percent

_MOST_LINES = 12
_MOST_OF_A_KIND = 3


class Table(NamedTuple):
    titles: list[str]
    rows: list[list[str]]


def summarize(answer: Answer, reword: Callable[[str], str] = str) -> str:
    lines = [headline(answer), *(f"{name}: {value}" for name, value in facts(answer))]
    if isinstance(answer, ModelsScored):
        for table in score_tables(answer.body):
            lines += ["", *_aligned(table)]
    elif isinstance(answer, TableInspected):
        lines += [_cell(line) for found in answer.body["findings"] for line in ("", *finding_lines(found))]
    else:
        n_splits = answer.body["n_splits"]
        lines += ["", *_aligned(split_table(answer.body["diagnostics"], range(min(n_splits, _MOST_LINES))))]
        if n_splits > _MOST_LINES:
            lines.append(f"... and {n_splits - _MOST_LINES:,} more splits")
    notes = [f"leak ({found['kind']}): {found['message']}" for found in violations_of(answer)]
    notes += _warning_lines(answer.body["warnings"])
    if notes:
        lines += ["", *map(reword, notes[:_MOST_LINES])]
    if len(notes) > _MOST_LINES:
        lines.append(f"... and {len(notes) - _MOST_LINES} more")
    return "\n".join(lines)


def _warning_lines(warnings: list[Notice]) -> list[str]:
    """Many of one kind must not crowd out the one that names their cause."""
    lines = []
    for code in dict.fromkeys(notice["code"] for notice in warnings):
        messages = [notice["message"] for notice in warnings if notice["code"] == code]
        lines += [f"warning ({code}): {message}" for message in messages[:_MOST_OF_A_KIND]]
        if len(messages) > _MOST_OF_A_KIND:
            lines[-1] += f" ({len(messages) - _MOST_OF_A_KIND} more of this kind)"
    return lines


def headline(answer: Answer) -> str:
    if isinstance(answer, ModelsScored):
        scores = answer.body
        return (
            f"Scores of {_size(scores['n_rows'], scores['n_groups'])}, with {scores['confidence'] * 100:g}% intervals"
        )
    if isinstance(answer, TableInspected):
        table = answer.body
        size = f"{table['n_rows']:,} rows of {counted(table['n_columns'], 'column')}"
        return f"{counted(len(table['findings']), 'finding')} in {size}"
    if isinstance(answer, SplitsMade):
        opening = answer.body["strategy"]
    else:
        opening = "No leak found" if answer.body["valid"] else "Leak found"
    body = answer.body
    return (
        f"{opening}: {counted(body['n_splits'], 'split')} of {_size(body['n_rows'], body['diagnostics']['n_groups'])}"
    )


def finding_lines(found: Finding) -> list[str]:
    """Its title, its evidence, and what it does to the split."""
    title = found["kind"] if found["column"] is None else f"{found['kind']}: {found['column']}"
    if found["id_pattern"]:
        title += f", by {found['id_pattern']}"
    if found["within"]:
        title += f" (within {', '.join(found['within'])})"
    lines = [title, f"  {found['evidence']}"]
    if share := found["share_of_test_rows"]:
        lines.append(f"  It crosses the split: {percent(share)} of the test rows are affected.")
    elif share is not None:
        lines.append("  The split respects it.")
    return lines


def _size(n_rows: int, n_groups: int | None) -> str:
    return f"{n_rows:,} rows in {n_groups:,} groups" if n_groups else f"{n_rows:,} rows"


def facts(answer: Answer) -> list[tuple[str, str]]:
    if isinstance(answer, ModelsScored | TableInspected):
        return []
    found = []
    if isinstance(answer, SplitsMade) and (repair := answer.body.get("repair")):
        least = "the fewest possible" if repair["optimal"] else f"lower bound {repair['lower_bound']:,}"
        found.append(
            ("rows moved" if repair["mode"] == "move" else "rows dropped", f"{repair['n_rows_changed']:,} ({least})")
        )
    if isinstance(answer, SplitsChecked):
        found.append(("checked", ", ".join(answer.body["checked"])))
    diagnostics = answer.body["diagnostics"]
    if final := diagnostics.get("final_test"):
        found.append(("final test set", _size(final["n_rows"], final["n_groups"])))
    if per := diagnostics.get("per"):
        exposed = (
            f"a model that they share sees the future of {percent(per['share_of_test_rows_exposed'])} of the test rows"
        )
        found.append(("entities", f"{per['n_entities']:,}, each on its own; {exposed}"))
    if (imbalance := diagnostics["balance"]["imbalance"]) is not None:
        found.append(("imbalance", f"{imbalance:.3g}{_bound(diagnostics['balance'])}"))
    if (icc := diagnostics.get("icc")) is not None:
        found.append(("effective sample size", f"{diagnostics['effective_sample_size']:,.0f} (ICC {icc:.3f})"))
    if duplicates := diagnostics.get("duplicates"):
        found.append(("duplicates", f"{duplicates['n_sets']:,} sets, {duplicates['share_of_rows']:.1%} of rows"))
    return [*found, ("fingerprint", answer.body["fingerprint"])]


def _bound(balance: Balance) -> str:
    if balance["optimal"]:
        return " (optimal)"
    return f" (lower bound {balance['lower_bound']:.3g})" if balance["lower_bound"] else ""


def split_table(diagnostics: Diagnostics, numbers: Sequence[int]) -> Table:
    splits = [diagnostics["splits"][number] for number in numbers]
    columns: dict[str, list[Any]] = {"split": list(numbers)}
    for name in ("name", "repeat", "group", "fold", "n_train", "n_validation", "n_test", "n_unused", "n_test_groups"):
        values = [split.get(name) for split in splits]
        if name in ("group", "fold") and name in splits[0]:
            values = [str(value) for value in values]
        says_something = any(values) if name == "n_unused" else any(value is not None for value in values)
        if says_something:
            columns[name.removeprefix("n_").replace("_", " ")] = values
    if any(isinstance(split.get("test_labels"), float) for split in splits):
        columns["test mean"] = [split["test_labels"] for split in splits]
    if "boundaries" in splits[0]:
        titles = {"train_start": "train from", "train_end": "train before", "validation_start": "validation from"}
        for name, title in (titles | {"test_start": "test from", "test_end": "test before"}).items():
            if any(times := [_briefly(split["boundaries"].get(name)) for split in splits]):
                columns[title] = times
    elif "test_times" in splits[0]:
        ranges = [split["test_times"] for split in splits]
        columns["test from"] = [times and str(times["start"]) for times in ranges]
        columns["to"] = [times and str(times["end"]) for times in ranges]
    if any(split.get("gap") is not None for split in splits):
        in_seconds = isinstance((splits[0]["train_times"] or {"start": 0})["start"], str)
        columns["gap"] = [_duration(gap) if in_seconds and (gap := split["gap"]) else split["gap"] for split in splits]
    if "inner" in splits[0]:
        columns["inner splits"] = [len(split.get("inner", ())) for split in splits]
    return _table(list(columns), list(zip(*columns.values(), strict=True)))


def _briefly(time: Any) -> str | None:
    return None if time is None else re.sub(r"T00:00:00$", "", str(time))


def _duration(seconds: float) -> str:
    parts = []
    for unit, size in ("d", 86400), ("h", 3600), ("m", 60):
        count, seconds = divmod(seconds, size)
        parts += [f"{count:.0f}{unit}"] if count else []
    return "".join([*parts, f"{seconds:.9g}s"] if seconds else parts)


def score_tables(body: ScoresAnswer) -> list[Table]:
    models = [
        (name, model["mean"], model["ci"], model["naive_ci"], model.get("fold_std"))
        for name, model in body["models"].items()
    ]
    tables = [_table(["model", "mean", "interval by group", "naive interval", "fold std"], models)]
    if body["comparisons"]:
        titles = ["models", "difference", "interval", "t-test p", "Wilcoxon p", "Cohen's d"]
        tables.append(_table(titles, [_compared(pair) for pair in body["comparisons"]]))
    return tables


def _compared(pair: Comparison) -> list[Any]:
    p_values = [test and test["p_value"] for test in (pair["t_test"], pair["wilcoxon"])]
    return [" - ".join(pair["models"]), pair["mean_difference"], pair["ci"], *p_values, pair["cohens_d"]]


def _table(titles: list[str], rows: Sequence[Sequence[Any]]) -> Table:
    return Table(titles, [[_cell(value) for value in row] for row in rows])


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    if isinstance(value, str):
        return value if value.isprintable() else repr(value)  # a caller's text must not drive the terminal
    return f"{value:.4g}" if isinstance(value, float) else f"{value:,}"


def _aligned(table: Table) -> list[str]:
    rows = [table.titles, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(text.rjust(width) for text, width in zip(row, widths, strict=True)) for row in rows]
