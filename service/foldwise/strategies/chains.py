"""Near duplicates that chain into one set so large that no useful split keeps it whole."""

import numpy as np

from foldwise.dataset.duplicates import similarity_hint
from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError

_LEAST_ROWS = 100  # a few rows are lopsided by chance


def refuse_chains(data: Dataset, largest_share: float) -> None:
    """Refuse if the rows outside the set cannot fill even half of the other folds."""
    is_chained = data.links is not None or (data.twins is not None and not data.twins.is_exact)
    if not is_chained or data.buffer or data.n_rows < _LEAST_ROWS:
        return
    assert data.duplicate_sets
    most = (1 + largest_share) / 2 * data.total_weight
    largest = np.bincount(data.duplicate_sets.codes, data.weights).max()
    unchained = [key.codes for key in data.keys] + ([data.twins.codes] if data.twins else [])
    if largest <= most or any(np.bincount(codes, data.weights).max() > most for codes in unchained):
        return
    if data.twins and not data.twins.is_exact:
        field = "duplicates"
        remedy = "Send the same metric and threshold as `buffer` in place of `duplicates`"
    else:
        field = "links"
        remedy = 'Set `buffer` to {"metric": "links"}'
    hint = similarity_hint(data.twins) if data.twins else None
    detail = (
        f"Chains of near duplicates join {largest / data.total_weight:.0%} of the rows into one set. Kept whole, it "
        f"would leave the other folds or parts with under half their share. {remedy}: the folds are then even, and "
        f"only the training rows next to a test row are left out. {hint or ''}"
    )
    raise InvalidRequestError("duplicates_chained", field, detail.strip())
