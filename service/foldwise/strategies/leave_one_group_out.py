"""One split per group."""

import numpy as np

from foldwise.arrays import narrow
from foldwise.balance.effort import Effort
from foldwise.dataset.model import Dataset
from foldwise.options import Design
from foldwise.plan import Layout, Plan
from foldwise.strategies.dealing import require_groups
from foldwise.strategies.draft import Draft, groups_for, k_folds, unsupported

OPTIONS = {"n_test_folds"}


def draft(data: Dataset, design: Design) -> Draft:
    groups, *crossed = groups_for("leave_one_group_out", data)
    if crossed:
        raise unsupported(
            "combine_groups", "leave_one_group_out", "Crossed keys have no single group. Use group_kfold."
        )
    require_groups(data, groups, 2)
    scheme = k_folds(design, groups.count)

    def make(_: Effort) -> Plan:
        buckets, names = narrow(groups.codes, groups.count), groups.names(groups.first_rows)
        return Plan([Layout(buckets, scheme, group_buckets=np.arange(groups.count), names=names, one_per_group=True)])

    return Draft(scheme, make)
