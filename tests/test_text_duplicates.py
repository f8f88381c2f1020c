import random
import re
from fractions import Fraction
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse

import foldwise
from foldwise.dataset import overlaps
from foldwise.dataset.features import read_features
from foldwise.limits import Limits
from foldwise.options import Duplicates
from foldwise.values.columns import Column
from oracle import codes, connected, partition, refusal


def jaccard(threshold):
    return {"metric": "jaccard", "threshold": threshold}


def grams(text):
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + 3]) for start in range(max(len(words) - 2, bool(words)))}


def close_pairs(sets, threshold):
    most = Fraction(str(threshold))
    return [
        (one, other)
        for (one, a), (other, b) in combinations(enumerate(sets), 2)
        if len(a ^ b) * most.denominator <= len(a | b) * most.numerator
    ]


def drawn_texts(seed, count=120):
    """Edits of a few texts, some under one footer."""
    draw = random.Random(seed)
    vocabulary = [f"w{number}" for number in range(draw.choice([4, 50]))]
    texts = [draw.choices(vocabulary, k=draw.randrange(25)) for _ in range(12)]
    while len(texts) < count:
        words = list(draw.choice(texts))
        at = draw.randrange(len(words) + 1)
        words[at : at + draw.randrange(3)] = draw.choices(vocabulary, k=draw.randrange(3))
        texts.append(words)
    return [" ".join(words) + draw.choice(["", " all rights are reserved by us"]) for words in texts]


def twins_of(texts, threshold, **limits):
    rule = Duplicates(metric="jaccard", threshold=threshold)
    return read_features([Column.of("features", "features", pa.array(texts))], rule, None, Limits(**limits))[0]


def linked(features, duplicates=None, splitter=foldwise):
    folds = splitter.split(features=features, duplicates=duplicates, strategy="leave_one_group_out").folds
    return partition(range(len(folds)), folds)


@pytest.mark.parametrize("threshold", [0, 0.1, 0.25, 0.5, 0.7, 0.95])
@pytest.mark.parametrize("seed", range(4))
def test_sets_and_twins_equal_brute_force(seed, threshold, monkeypatch):
    monkeypatch.setattr(overlaps, "_PAIRS", 500)
    texts = drawn_texts(seed)
    pairs = close_pairs(list(map(grams, texts)), threshold)
    twins = twins_of(texts, threshold)
    for step in (2, 15):
        few = set(range(0, len(texts), step))
        for among in (few, set(range(len(texts))) - few):
            expected = among | {row for pair in pairs if among & set(pair) for row in pair}
            assert set(np.flatnonzero(twins.have_twin(np.arange(len(texts)), np.array(sorted(among))))) == expected
    assert "sets" not in vars(twins)
    assert partition(range(len(texts)), twins.sets.codes) == connected(len(texts), pairs)


@pytest.mark.parametrize(("threshold", "pairs"), [(0.2, [(0, 1)]), (1 - 0.8, [(0, 1)]), (0.199999, [])])
def test_a_pair_right_at_the_threshold_links(threshold, pairs):
    assert linked([list("abcde"), list("abcd"), ["z"]], jaccard(threshold)) == connected(3, pairs)


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("Die Straße, das Café!", "die STRASSE  das cafe\u0301", True),
        ("ｆｕｌｌ ﬁne soft\u00adware", "full fine software", True),
        ("今天天气很好我们去公园散步吧", "今天天气很好，我们去公园散步", True),
        ("วันนี้อากาศดีมากเลยนะ", "วันนี้อากาศดีมากเลย", True),
        ("किताब", "कताब", False),
        ("thank you", "Thank you!", True),
        ("thank you", "thank", False),
        ("👍", "👎", False),
        ("", None, True),
        ("", "a", False),
    ],
)
def test_what_texts_are_alike(one, other, alike):
    assert (twins_of([one, other], 0.2).sets.count == 1) == alike


def test_several_columns_keep_their_items_apart():
    columns = {"a": ["one", "two", "One", "one"], "b": ["two", "one", "two", None]}
    assert linked(columns, jaccard(0.4)) == connected(4, [(0, 2)])


def test_every_form_of_a_binary_vector_is_its_set():
    bits = np.random.default_rng(0).random((60, 12)) < 0.3
    sets = [set(np.flatnonzero(row).tolist()) for row in bits]
    expected = connected(60, close_pairs(sets, 0.34))
    for form in (
        sets,
        [[f"item {item}" for item in row] for row in sets],
        [str([f"item {item}" for item in row]) for row in sets],
        bits,
        bits.astype(np.float32),
        {f"bit {number}": column.astype(int) for number, column in enumerate(bits.T)},
        {f"bit {number}": column.astype(str) for number, column in enumerate(bits.T)},
        {"bits": ["".join(row) for row in bits.astype(int).astype(str)]},
        scipy.sparse.csr_matrix(bits),
        scipy.sparse.coo_array(bits * 2.5),
    ):
        assert linked(form, jaccard(0.34)) == expected


def test_a_sparse_matrix_is_never_taken_for_dense_vectors(splitter):
    matrix = scipy.sparse.csr_array(([1, 0, 3, 1], [0, 1, 0, 1], [0, 2, 3, 4]))
    assert linked(matrix, jaccard(0.1), splitter) == connected(3, [(0, 1)])
    assert "dense" in refusal(splitter.split, features=matrix).detail


def test_every_way_in_gives_the_same_answers(ask):
    texts = [*drawn_texts(1, 30), "None", "NA", "", 'a "quoted",\nline']
    for features, rule in (texts, jaccard(0.3)), (texts, None), ([[1, 2], [2, 1, 3], [7], [8], []], jaccard(0.4)):
        fields = {"features": features, "n_splits": 2} | ({"duplicates": rule} if rule else {})
        assert ask(**fields)["fingerprint"] == foldwise.split(**fields).fingerprint
    found = ask("verify", features=["a b c d", "A b c d e", "x", "y"], folds=[0, 1, 0, 1], duplicates=jaccard(0.4))
    assert {violation["kind"] for violation in found["violations"]} == {"duplicate_overlap"}


@pytest.mark.parametrize("rule", [None, jaccard(0.2)])
def test_row_order_does_not_change_the_folds(rule):
    texts = np.array(drawn_texts(5), object)
    order = np.random.default_rng(0).permutation(len(texts))
    folds = foldwise.split(features=texts, duplicates=rule).folds
    assert (foldwise.split(features=texts[order], duplicates=rule).folds == folds[order]).all()


def test_exact_links_equal_texts_and_still_reads_numbers():
    assert linked(["a b", "a b ", "A b", "1"]) == connected(4, [(0, 1)])
    assert linked({"text": ["a", "a", "a"], "number": [1, 1, 2]}) == connected(3, [(0, 1)])
    assert linked(["1", "1.0", "2"]) == connected(3, [(0, 1)])
    assert linked(["1" * 200, "1" * 200, "1" * 199 + "0"]) == connected(3, [(0, 1)])
    assert refusal(features=["1", "2", "x"]).extra["rows"] == [2]


@pytest.mark.parametrize(
    ("features", "rule", "words"),
    [
        (["a", "b"], jaccard(1), "1 - similarity"),
        (["a", "b"], {"metric": "jaccard"}, "needs a `threshold`"),
        ([["all", str(row)] for row in range(20)], jaccard(0.8), "set it to 0.2"),
        (["a", "b"], {"metric": "cosine", "threshold": 0.1}, '"jaccard"'),
        ([0, 1, 2], jaccard(0.1), "other than 0 and 1"),
        ([[0.5, 1], [2, 3]], jaccard(0.1), "a fraction"),
        ([[0, 0, 2], [0, 1, 0]], jaccard(0.1), "a count"),
        ([[0, 0, 1], [0, 1, 0], [1, 0]], jaccard(0.1), "another length"),
        (["0011", "0110", "110"], jaccard(0.1), "leading zeros"),
        ([["a", None], ["b"]], jaccard(0.1), "missing"),
        (scipy.sparse.csr_array([[np.nan, 1], [0, 1]]), jaccard(0.1), "NaN"),
        ([b"\xff\x00", b"\xfe\x01"], jaccard(0.1), "unpackbits"),
    ],
)
def test_mistakes_are_refused_with_the_way_out(features, rule, words):
    assert words in refusal(features=features, duplicates=rule).detail


def test_a_likely_similarity_and_many_empty_rows_are_warned_of():
    features = [["all" if row > 3 else "", str(row)] for row in range(20)]
    result = foldwise.split(features=features, duplicates=jaccard(0.8), n_splits=2)
    assert any("set it to 0.2" in notice["message"] for notice in result.warnings)
    assert "duplicates_chained" in codes(foldwise.split(features=[*"abcdefgh", *[""] * 8], duplicates=jaccard(0.2)))


def test_crowds_cost_far_less_than_their_pairs():
    template = " ".join(f"w{number}" for number in range(20))
    twins = twins_of(
        [f"{template} {f'kind{row % 3} x y ' * 2}{row}" for row in range(8000)], 0.15, max_duplicate_work=5 * 10**9
    )
    assert twins.sets.count == 3
    assert twins.have_twin(np.arange(4000), np.arange(4000, 8000)).all()


def test_texts_of_stock_phrases_are_refused_before_the_work_is_done():
    draw = random.Random(0)
    phrases = [f"a{number} b{number} c{number} d{number} e{number}" for number in range(20)]
    twins = twins_of([" ".join(draw.sample(phrases, 6)) for _ in range(4000)], 0.4, max_duplicate_work=5 * 10**8)
    error = refusal(lambda: twins.sets)
    assert error.status == 413 and "boilerplate" in error.detail
    assert twins.overlaps.work < 2.5 * 10**8
