"""Near-duplicate texts, beside datasketch's MinHash LSH with its defaults if that is installed.

python -m benchmarks.texts [N_DOCUMENTS ...]
"""

import importlib.util
import sys
import time
from functools import cache

import numpy as np
import pyarrow as pa

import foldwise
from foldwise.dataset.features import read_features
from foldwise.limits import IN_PROCESS
from foldwise.options import Duplicates
from foldwise.values.columns import Column

DISTANCE = 0.2
MOST_SKETCHED = 20_000  # datasketch takes minutes on more
N_WORDS = 50_000


def documents(count, boilerplate):
    """Texts of 40 to 160 Zipf-distributed words, and the planted pairs: each tenth text is an edit of the one before.

    With `boilerplate`, each also ends in one of five footers of 100 words.
    """
    draw = np.random.default_rng(0)
    vocabulary = np.array([f"w{number}" for number in range(N_WORDS)], object)
    shares = np.cumsum(1 / np.arange(1, N_WORDS + 1))

    def words(length):
        return vocabulary[np.searchsorted(shares, draw.random(length) * shares[-1])]

    footers = [words(100 if boilerplate else 0) for _ in range(5)]
    texts = []
    for row in range(count):
        if row % 10 < 9:
            body, footer = words(draw.integers(40, 161)), footers[draw.integers(5)]
        else:
            n_edits = draw.integers(1, 7)
            body[draw.integers(0, len(body), n_edits)] = words(n_edits)
        texts.append(" ".join([*body, *footer]))
    edits = [(row - 1, row) for row in range(9, count, 10)]
    return texts, [(one, other) for one, other in edits if distance(texts[one], texts[other]) <= DISTANCE]


def grams(text):
    words = text.lower().split()
    return set(map(" ".join, zip(words, words[1:], words[2:], strict=False)))


def distance(one, other):
    return len(grams(one) ^ grams(other)) / len(grams(one) | grams(other))


def by_foldwise(texts):
    """The whole call, which also makes the folds. Returns a test of whether two rows were linked."""
    foldwise.split(features=texts, duplicates={"metric": "jaccard", "threshold": DISTANCE})

    @cache
    def sets():  # sharing a fold could be luck
        rule = Duplicates(metric="jaccard", threshold=DISTANCE)
        return read_features([Column("features", "features", pa.array(texts))], rule, None, IN_PROCESS)[0].sets.codes

    return lambda one, other: sets()[one] == sets()[other]


def by_datasketch(texts):
    """Candidates only: they are not measured again."""
    from datasketch import MinHash, MinHashLSH

    index = MinHashLSH(threshold=1 - DISTANCE)
    found = []
    for row, sketch in enumerate(MinHash.generator([gram.encode() for gram in grams(text)] for text in texts)):
        found.append(index.query(sketch))
        index.insert(row, sketch)
    return lambda one, other: one in found[other]


def main(counts):
    finders = {"foldwise": by_foldwise}
    if importlib.util.find_spec("datasketch"):
        finders["datasketch"] = by_datasketch
    for find in finders.values():  # imports and compiled kernels are not what is timed
        find(documents(500, False)[0])
    print("| documents | boilerplate | by | CPU seconds | planted pairs found |\n|---|---|---|---|---|")
    for count in counts:
        for boilerplate in (False, True):
            texts, pairs = documents(count, boilerplate)
            for name, find in finders.items():
                if name == "datasketch" and count > MOST_SKETCHED:
                    continue
                start = time.process_time()
                linked = find(texts)
                seconds = time.process_time() - start
                share = np.mean([linked(*pair) for pair in pairs])
                cells = f"{count:,}", "yes" if boilerplate else "no", name, f"{seconds:.2f}", f"{share:.1%}"
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [20_000, 200_000])
