"""An id on two sides."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from foldwise.arrays import Mask
from foldwise.dataset.id_space import Pool, cover
from foldwise.leaks.check import Check, Leak, Sides
from foldwise.leaks.overlap import buckets_that_share, met
from foldwise.plan import Layout
from foldwise.wording import quote, some


class GroupOverlap(Check):
    kind = "group_overlap"

    @property
    def applies(self) -> bool:
        return bool(self.data.keys)

    @cached_property
    def _pools(self) -> list[Pool]:
        return cover(self.data.keys, self.data.arrangement.pools)

    def leaks(self, sides: Sides) -> Iterator[Leak]:
        for pool in self._pools:
            for position, codes in zip(pool.positions, pool.codes, strict=True):
                exposed, sources = met([codes], pool.codes, pool.count, sides.rows)
                if len(exposed):
                    key = self.data.keys[position]
                    yield Leak(self, key.name, exposed, sources, key)

    def sentence(self, leak: Leak, n_groups: int, names: list[Any]) -> str:
        return f"{n_groups:,} of the groups in {quote(leak.key)} are on two sides, among them {some(names[:5])}."

    def suspect_folds(self, layout: Layout) -> Mask:
        return buckets_that_share(self._pools, layout)
