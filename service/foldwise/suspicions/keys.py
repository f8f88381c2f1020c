"""A candidate key: the groups that it makes in a sample, and whether they have the shape of ids."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldwise.arrays import Floats, Ints
from foldwise.suspicions import cells
from foldwise.suspicions.pieces import extract
from foldwise.suspicions.sampling import Sample
from foldwise.suspicions.table import Field
from foldwise.values.columns import is_text

FEWEST = 8  # repeated values; fewer make a category
_FEWEST_WORDS = 25  # the same for words of uneven frequency, in effect: jobs and diagnoses come in dozens
_MOST_WAVES = 100  # rows for each name in a panel; larger groups of one size are balanced classes
_SERIALS = 50  # integers from 0 or 1 without a hole, which the tail of an amount would have
_EVEN = 0.3  # the variance of sizes over their mean, which is 1 or more if rows fall by chance
_PEAKED = 0.33  # the share of the range that holds half the rows: 0.5 for serial numbers, 0.25 for a bell
_STRAYS = 0.1  # the share of values with one row that the tails of an amount bring
_SMOOTH = 0.4  # the correlation of neighbours' sizes that shows a histogram
_WITH_A_UNIT = r"(?i)^[-+<>$€£]? ?\d+([.,]\d+|(:\d\d){1,2}|(,\d{3})+(\.\d+)?)? ?(%|[ap]m| [a-z]+)?$"
_DIGITS = r"^\d+$"
_PADDED = r"^0\d\d"  # no amount is written so


@dataclass(frozen=True, eq=False)
class Key:
    field: Field
    pattern: str | None
    rows: Ints
    weights: Floats
    codes: Ints  # per row, in the order of the values
    numbers: Floats | None  # per row, if the values are integers
    is_coded: bool  # whether the values hold digits
    is_padded: bool  # with leading zeros

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes)

    @cached_property
    def sizes(self) -> Floats:
        """The rows of each group in the whole table."""
        return np.bincount(self.codes, self.weights)[self.counts > 0].round().astype(np.float64)

    @property
    def n_repeated(self) -> int:
        return int(np.count_nonzero(self.counts > 1))

    @property
    def coverage(self) -> float:
        """The share of rows that have company."""
        return float(self.sizes[self.sizes > 1].sum() / self.sizes.sum())

    @property
    def n_effective(self) -> float:
        """How many groups of one size would give as many pairs."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())

    @property
    def is_even(self) -> bool:
        """Whether the groups are closer in size than chance allows, as those of a panel are."""
        return bool(self.sizes.var() < _EVEN * (self.sizes.mean() - 1))

    @property
    def is_category(self) -> bool:
        if self.n_repeated < FEWEST:
            return True
        if self.is_coded:
            return not self.is_even and self.n_effective < FEWEST
        is_panel = self.sizes.min() == self.sizes.max() <= _MOST_WAVES
        return not is_panel and self.n_effective < _FEWEST_WORDS

    @cached_property
    def may_be_measured(self) -> bool:
        """Whether these are integers that thin out or heap up as amounts do."""
        if self.numbers is None or self.is_even or self.is_padded:
            return False
        if self.numbers.min() in (0, 1) and len(self.sizes) == np.ptp(self.numbers) + 1 >= _SERIALS:
            return False
        logs = np.log(self.sizes) - np.log(self.sizes).mean()
        is_histogram = logs[1:] @ logs[:-1] > _SMOOTH * (logs @ logs)
        low, high = np.quantile(self.numbers, [0.25, 0.75])
        is_peaked = high - low < _PEAKED * np.ptp(self.numbers)
        return bool(is_histogram or (is_peaked and np.mean(self.sizes == 1) > _STRAYS))

    @property
    def spacing(self) -> float:
        """The mean step between integers, which is least for serial numbers."""
        return 0 if self.numbers is None else float(np.ptp(self.numbers)) / len(self.sizes)

    def take(self, places: Ints) -> "Key":
        numbers = None if self.numbers is None else self.numbers[places]
        return replace(
            self, rows=self.rows[places], weights=self.weights[places], codes=self.codes[places], numbers=numbers
        )

    def codes_at(self, rows: Ints) -> Ints:
        """Codes for the same key in other rows, with -1 for a missing value."""
        if self.pattern is None:
            return self.field.codes(rows)
        return cells.text_codes(extract(self.field.values.take(rows), self.pattern))


def may_be_key(field: Field) -> bool:
    if field.is_label or field.kind not in ("integer", "text") or not len(field.glimpse):
        return False
    if field.kind == "integer" or not is_text(field.glimpse):
        return True
    return bool(cells.matches(field.glimpse, _DIGITS).all() or not cells.matches(field.glimpse, _WITH_A_UNIT).all())


def read_key(field: Field, sample: Sample, pattern: str | None = None) -> Key:
    values = field.values.take(sample.rows)
    is_integer = field.kind == "integer"
    if pattern:
        values = extract(values, pattern)
        is_integer = bool(cells.matches(values.drop_null(), r"^\d{1,15}$").all())
    numbers = cells.numbers(values) if is_integer else None
    codes = cells.text_codes(values) if numbers is None else cells.number_codes(numbers)
    if numbers is not None:
        codes[np.isinf(numbers)] = -1
    is_padded = is_integer and is_text(values) and bool(cells.matches(values, _PADDED).any())
    key = Key(field, pattern, sample.rows, sample.weights, codes, numbers, is_integer or _has_digits(values), is_padded)
    return key.take(np.flatnonzero(codes >= 0))


def _has_digits(values: pa.Array) -> bool:
    return not is_text(values) or bool(cells.matches(values.drop_null().unique(), r"\d").all())
