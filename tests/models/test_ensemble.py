import json

import numpy as np
import pytest

from pilah.errors import InputError
from pilah.models.registry import dump_classifier, load_classifier, make_learner
from pilah.notices import PilahWarning
from tests.support import fitted_on, mixed_table, posteriors, rows_of

TABLE = mixed_table(classes=3)
MEMBERS = "id3 max_depth=2, naive_bayes weight=3, c45"


def combined(combine):
    return posteriors(fitted_on(TABLE, "ensemble", members=MEMBERS, combine=combine), TABLE)


@pytest.fixture(scope="module")
def alone():
    kinds = [("id3", {"max_depth": 2}), ("naive_bayes", {}), ("c45", {})]
    return np.array([posteriors(fitted_on(TABLE, kind, **more), TABLE) for kind, more in kinds])


def test_the_mean_is_weighted(alone):
    np.testing.assert_allclose(combined("mean"), np.average(alone, axis=0, weights=[1, 3, 1]))


def test_a_vote_gives_the_share_of_the_ballots(alone):
    ballots = np.eye(3)[alone.argmax(axis=2)]
    expected = np.average(ballots, axis=0, weights=[1, 3, 1])
    np.testing.assert_allclose(combined("vote"), expected, atol=1e-8)


def test_a_tied_vote_goes_to_the_surer_member(alone):
    pair = fitted_on(TABLE, "ensemble", members="naive_bayes,c45", combine="vote")
    first, second = alone[1].argmax(axis=1), alone[2].argmax(axis=1)
    mean, rows = alone[1:].mean(axis=0), np.arange(len(TABLE))
    assert (first != second).any()
    expected = np.where(mean[rows, first] > mean[rows, second], first, second)
    np.testing.assert_array_equal(posteriors(pair, TABLE).argmax(axis=1), expected)


def test_the_product_counts_the_prior_once():
    table = {"x": list("uuuvvvvv"), "y": list("abbabbbb")}
    twice = fitted_on(table, "ensemble", members="id3,id3", combine="product")
    # Prior odds of 1:3 and a likelihood ratio of 3:2, taken twice, give 3:4.
    assert posteriors(twice, {"x": ["u"]})[0] == pytest.approx([3 / 7, 4 / 7], abs=1e-3)


def test_a_pure_leaf_is_no_veto_in_a_product(alone):
    assert (alone == 0).any()
    assert (combined("product") > 0).all()


def test_members_read_alike_from_text_lists_and_mappings():
    forms = [
        "cart max_depth=4 weight=2, neural_net hidden=8,4",
        ["cart weight=2 max_depth=4", "neural_net hidden=8,4"],
        [{"kind": "cart", "max_depth": 4, "weight": 2}, {"kind": "neural_net", "hidden": [8, 4]}],
    ]
    for members in forms:
        tree, network = make_learner("ensemble", {"members": members}).members
        assert (tree.weight, tree.learner.max_depth, network.learner.hidden) == (2, 4, (8, 4))


def test_a_list_of_kinds_stays_with_its_member():
    members = make_learner("ensemble", {"members": "auto kinds=lda,qda, cart max_depth=2,c45"})
    labels = [member.recipe.label for member in members.members]
    assert labels == ["auto kinds=lda,qda", "cart max_depth=2", "c45"]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("cart, c54", "Did you mean 'c45'"),
        ("cart depth=3", "no setting 'depth' in cart"),
        ("cart max_depth=deep", "cart cannot use max_depth"),
        ("cart c45", "a kind and its settings"),
        ("cart, ensemble", "member of another"),
        ("cart weight=0", "greater than 0"),
        ([], "at least 1"),
    ],
)
def test_bad_members_are_refused_before_training(members, message):
    with pytest.raises(InputError, match=message):
        make_learner("ensemble", {"members": members})


def test_text_goes_only_to_members_that_read_it_and_the_model_reloads():
    rows = rows_of(TABLE.select("region", "amount", "y"), kinds={"region": "text"})
    model, batch = make_learner("ensemble", {}).fit(rows), rows.load()
    assert [len(member.columns) for member in model.members] == [1, 1, 2]
    loaded = load_classifier(json.loads(json.dumps(dump_classifier(model))), rows.spec)
    np.testing.assert_array_equal(loaded.posteriors(batch), model.posteriors(batch))
    with pytest.warns(PilahWarning, match="No member can read the text"):
        make_learner("ensemble", {"members": "c45"}).fit(rows)


def test_a_malformed_member_is_refused_on_loading():
    model = fitted_on(TABLE, "ensemble", members="c45").classifier
    document = dump_classifier(model)
    document["members"][0]["classifier"]["fanout"][0] += 1
    with pytest.raises(ValueError, match="do not form a tree"):
        load_classifier(document, model.spec)
