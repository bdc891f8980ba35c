import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from pilah.models.bayes import words
from pilah.models.fitted import Recipe, fit
from pilah.resources import Resources
from tests.support import fitted_on, posteriors, rows_of


def tickets(rows, seed=0):
    rng = np.random.default_rng(seed)
    vocabulary = [
        "Refund",
        "invoice",
        "can't",
        "log-in",
        "crash!",
        "É_tat",
        "a",
        "404",
        "café",
        "the",
    ]
    habits = np.random.default_rng(9).dirichlet(np.ones(len(vocabulary)), 3)
    labels = rng.integers(0, 3, rows)
    texts = [" ".join(rng.choice(vocabulary, rng.integers(5, 12), p=habits[c])) for c in labels]
    return pl.DataFrame({"text": texts, "y": labels})


def test_equals_scikit_learn():
    train, asked = tickets(300), [*tickets(20, seed=1)["text"], "nothing known here", ""]
    vectoriser = CountVectorizer().fit(train["text"])
    peer = MultinomialNB(fit_prior=False).fit(vectoriser.transform(train["text"]), train["y"])
    found = posteriors(fitted_on(train, "naive_bayes", prior="uniform"), {"text": asked})
    np.testing.assert_allclose(found, peer.predict_proba(vectoriser.transform(asked)))


def test_duckdb_finds_the_same_words():
    texts = [
        "O'Neil's <b>CAFÉ</b> — naïve…",
        "ΟΔΟΣ İstanbul Straße ẞẞ",
        "Привет, 世界! 3×4 x_1 😀😀",
        "",
        None,
    ]
    ours = pl.DataFrame({"text": texts}).select(words.tokens(pl.col("text")))["text"].to_list()
    query = "SELECT regexp_extract_all(lower(?::VARCHAR), ?)"
    with duckdb.connect() as database:
        assert ours == [database.execute(query, [text, words.WORD]).fetchone()[0] for text in texts]
    assert ours[0] == ["neil", "café", "naïve"]


def test_text_mixes_with_other_columns_and_null_is_skipped():
    data = tickets(200).with_columns(size=pl.col("y") + pl.int_range(200) % 3)
    blank = data.with_columns(text=None)
    found = posteriors(fitted_on(data, "naive_bayes"), blank)
    np.testing.assert_allclose(found, posteriors(fitted_on(data.drop("text"), "naive_bayes"), data))


def test_only_the_commonest_words_are_kept():
    rows = rows_of({"t": ["aa bb cc cc", "bb dd cc"], "y": [0, 1]}, kinds={"t": "text"})
    kept, counts = words.count_words(rows, "t", 3)
    assert kept == ("aa", "bb", "cc")
    assert counts.tolist() == [[1, 1, 2], [0, 1, 1]]


def test_words_chosen_on_a_sample_are_counted_over_all_rows(monkeypatch):
    kept, counts = words.count_words(rows_of(tickets(900)), "text", 100)
    monkeypatch.setattr(words, "_ROWS_FOR_VOCABULARY", 200)
    monkeypatch.setattr(words, "_TEXTS_AT_ONCE", 100)
    chunked = rows_of(tickets(900), resources=Resources(memory_limit=1))
    found = words.count_words(chunked, "text", 100)
    assert (found[0], found[1].tolist()) == (kept, counts.tolist())


@pytest.mark.parametrize("weighted", [False, True])
def test_text_without_words_leaves_the_prior(weighted):
    data = {"t": ["!", "?", "a"], "y": [0, 1, 1]}
    recipe = Recipe(kind="naive_bayes", settings={"weighted": weighted})
    fitted = fit(recipe, rows_of(data, kinds={"t": "text"}))
    assert posteriors(fitted, data)[0] == pytest.approx([0.4, 0.6])
