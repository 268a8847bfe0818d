import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet, Ridge

from harness.parties import bind, encode, gaussian, study_of, summary_of, theta_for
from meanmap.supervision.parties import rados
from meanmap.supervision.parties.columns import positions
from meanmap.supervision.parties.completion import complete

WORKED = pd.DataFrame(
    {
        "s": [0, 0, 0, 1, 1, 1, 0, 1],
        "u": [2, 1, -1, 3, 0, -2, 0, 1],
        "v": [1, 0, -2, 1, 1, -1, 0, 2],
        "y": [1, 1, -1, 1, -1, -1, -1, 1],
    }
)
CONSTANT_FIRST = [3, 0, 1, 2]


def worked(name, **estimator):
    summaries = [summary_of(WORKED[["s", own, "y"]], name, ["s"], standardise=False) for own in "uv"]
    return bind(summaries, ["s"], estimator={"name": name, **estimator})


def test_the_worked_example_of_rados():
    bound = worked("rados", gamma=1)
    joined = rados.join_blocks(bound.alignment)[:, CONSTANT_FIRST]
    assert set(map(tuple, joined.tolist())) == {(2, 0, 3, 1), (-2, 0, 1, 2), (2, 2, 4, 3), (-2, -2, 2, 0)}
    assert theta_for(bound)[CONSTANT_FIRST, 0] == pytest.approx([-0.092486, -0.095954, 0.254335, 0.145665], abs=1e-5)
    assert study_of(bound).estimate.mu[CONSTANT_FIRST, 0] == pytest.approx([0, 0, 1.25, 0.75])


def test_the_worked_example_of_moment_completion():
    bound = worked("moment_completion")
    estimate = study_of(bound).estimate
    mu, second = estimate.mu[:, 0], estimate.extras["second_moments"]
    assert mu[CONSTANT_FIRST] == pytest.approx([0, 0, 1.25, 0.75], abs=1e-9)
    assert second[1, 2] == pytest.approx(1.0625)
    penalised_throughout = np.linalg.solve(second + 0.1 * np.eye(4), mu)
    assert penalised_throughout[CONSTANT_FIRST] == pytest.approx([-0.157533, -0.208276, 0.424808, 0.260080], abs=1e-5)
    free_intercept = np.linalg.solve(second + np.diag([0.1, 0.1, 0.1, 0]), mu)
    assert theta_for(bound)[:, 0] == pytest.approx(free_intercept, abs=1e-7)


@pytest.mark.parametrize("rows", ["the same", "disjoint"])
def test_four_parties_do_as_well_as_their_join_and_far_better_than_any_one(rows):
    random = np.random.default_rng(0)
    train, test, shared = gaussian(4000, random), gaussian(50_000, random), ["x0", "x1"]
    held = [[*shared, *own] for own in np.array_split(train.columns[2:-1].to_numpy(), 4)]
    frames = [(train if rows == "the same" else gaussian(4000, random))[[*own, "y"]] for own in held]
    bound = bind([summary_of(frame) for frame in frames], shared)

    def error_with(columns):
        return np.mean(np.sign(Ridge(400).fit(train[columns], train.y).predict(test[columns])) != test.y)

    error = np.mean(np.sign(encode(test, bound.alignment.columns) @ theta_for(bound)[:, 0]) != test.y)
    assert error < error_with(train.columns[:-1]) + 0.005
    assert error < min(map(error_with, held)) - 0.08
    assert not bound.warnings


def mixed(count, seed, classes=2):
    """Shared: s and region. Numbers are far from standard, and every kind of column has gaps."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(count) % classes)
    frame = pd.DataFrame(
        {
            "s": 1000 + 30 * (random.normal(size=count) + y),
            "region": random.choice(["east", "north", "west"], count),
            "u": 0.01 * (random.normal(size=count) - y),
            "plan": np.where(random.random(count) < 0.3 + 0.2 * y, "basic", "pro"),
            "v": random.normal(size=count) + y,
        }
    )
    return frame.mask(random.random(frame.shape) < 0.1).assign(y=y)


FIRST, SECOND, SHARED = ["s", "region", "u", "plan", "y"], ["v", "region", "s", "y"], ["s", "region"]


@settings(max_examples=15)
@given(seed=st.integers(0, 999), classes=st.integers(2, 4), least=st.sampled_from([1, 12]))
def test_with_the_same_rows_only_the_products_across_parties_are_guessed(seed, classes, least):
    frame = mixed(100, seed, classes)
    alignment = bind([summary_of(frame[own], least=least) for own in (FIRST, SECOND)], SHARED).alignment
    x, moments = encode(frame, alignment.columns), complete(alignment)
    np.testing.assert_allclose(moments.operator, x.T @ np.eye(classes)[frame.y] / len(x), atol=1e-9)
    for party in alignment.parties:
        own = np.ix_(party.places, party.places)
        np.testing.assert_allclose(moments.second[own], (x.T @ x / len(x))[own], atol=1e-9)
    assert np.linalg.eigvalsh(moments.second)[0] > -1e-9


def test_parties_with_other_rows_scales_and_levels_are_restated_exactly():
    first, second = mixed(300, 1)[FIRST], mixed(200, 2)[SECOND].dropna(subset="s")
    second = second.assign(s=second.s * 1.5, region=second.region.replace("west", "south"))
    alignment = bind([summary_of(first), summary_of(second)], SHARED).alignment
    assert set(alignment.columns[1].levels) == {"east", "north", "south", "west"}
    everywhere = np.array(list(positions(alignment.columns)))
    for frame, party in zip((first, second), alignment.parties, strict=True):
        own = [column for column in alignment.columns if column.name in frame]
        assert everywhere[party.places].tolist() == np.array(list(positions(own))).tolist()
        x = encode(frame, own)
        np.testing.assert_allclose(party.gram, x.T @ x, atol=1e-8)
    assert alignment.columns[0].scale == pytest.approx(pd.concat([first.s, second.s]).std(), rel=0.02)


def test_a_level_that_one_party_has_pooled_is_pooled_for_all():
    first, second = mixed(300, 1)[FIRST], mixed(300, 2)[SECOND]
    second.loc[second.index[second.region == "west"][3:], "region"] = "east"
    second.loc[:3, "region"] = ["a", "b", "c", "d"]
    alignment = bind([summary_of(first, least=5), summary_of(second, least=5)], SHARED).alignment
    assert (alignment.columns[1].levels, alignment.columns[1].pools_rare) == (("east", "north"), True)
    x = encode(first, [column for column in alignment.columns if column.name in first])
    np.testing.assert_allclose(alignment.parties[0].gram, x.T @ x, atol=1e-8)


@pytest.mark.parametrize("l1", [0, 0.2])
def test_when_one_party_has_every_column_the_model_is_the_ordinary_one(l1):
    frame = mixed(400, 3, classes=3)
    bound = bind([summary_of(frame), summary_of(frame[[*SHARED, "y"]])], SHARED)
    x, signs = encode(frame, bound.alignment.columns)[:, :-1], 2 * np.eye(3)[frame.y] - 1
    peer = ElasticNet((l1 + 0.05) / 2, l1_ratio=l1 / (l1 + 0.05), tol=1e-13) if l1 else Ridge(0.025 * len(x))
    peer.fit(x, signs)
    weights = theta_for(bound, l2=0.05, l1=l1)
    np.testing.assert_allclose(weights, np.vstack([peer.coef_.T, peer.intercept_]), atol=1e-6)


def test_rados_of_the_same_rows_are_the_block_sums_of_the_true_join():
    frame = mixed(1000, 4)
    summaries = [summary_of(frame[FIRST], "rados", SHARED), summary_of(frame[SECOND][::-1], "rados", SHARED[::-1])]
    alignment = bind(summaries, SHARED, estimator={"name": "rados"}).alignment
    signed = pd.DataFrame(encode(frame, alignment.columns) * (2 * frame[["y"]].to_numpy() - 1))
    expected = signed.groupby([frame.y, pd.qcut(frame.s, 4, labels=False), frame.region], dropna=False).sum().to_numpy()
    joined = rados.join_blocks(alignment)
    np.testing.assert_allclose(joined.sum(axis=0), expected.sum(axis=0), atol=1e-8)
    np.testing.assert_allclose(joined.T @ joined, expected.T @ expected, atol=1e-7)


def test_rados_scale_private_sums_to_the_mean_count():
    twice = pd.concat([WORKED, WORKED])
    summaries = [
        summary_of(frame[["s", own, "y"]], "rados", ["s"], standardise=False)
        for frame, own in ((WORKED, "u"), (twice, "v"))
    ]
    joined = rados.join_blocks(bind(summaries, ["s"], estimator={"name": "rados"}).alignment)
    assert joined == pytest.approx(1.5 * rados.join_blocks(worked("rados").alignment))


def test_a_block_that_one_party_has_pooled_is_pooled_for_all():
    frame = mixed(400, 5)
    summaries = [summary_of(frame[own], "rados", SHARED, least) for own, least in ((FIRST, 1), (SECOND, 10))]
    bound = bind(summaries, SHARED, estimator={"name": "rados"})
    assert len(rados.join_blocks(bound.alignment)) == len(summaries[1].groups) < len(summaries[0].groups)
    x = encode(frame, bound.alignment.columns)
    assert study_of(bound).estimate.mu[:, 0] == pytest.approx((2 * frame.y - 1) @ x / len(x))


def test_parties_from_different_populations_get_a_warning():
    first, second = mixed(1000, 6)[FIRST], mixed(1000, 7)[SECOND]
    assert not bind([summary_of(first), summary_of(second)], SHARED).warnings
    [warning] = bind([summary_of(first), summary_of(second.assign(s=second.s + 25))], SHARED).warnings
    assert warning.code == "parties_differ" and "'s'" in warning.detail and "region" not in warning.detail
    [warning] = bind([summary_of(first), summary_of(second[(second.y == 1) | (second.index < 500)])], SHARED).warnings
    assert "'y'" in warning.detail
