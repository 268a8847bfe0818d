import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from pydantic_core import to_jsonable_python
from scipy.sparse import random_array

from harness import worlds as made
from harness.worlds import World
from meanmap.core.batch import Batch
from meanmap.core.matrix import Matrix, Units
from meanmap.core.problems import Refusal
from meanmap.core.rows import MemoryRows
from meanmap.core.withholding import Failed, Withheld, or_withheld
from meanmap.diagnostics import comparison, findings, verdict
from meanmap.diagnostics.bound import generalisation_bound
from meanmap.diagnostics.intervals import Intervals
from meanmap.diagnostics.verdict import assess
from meanmap.optim.losses import LOSSES

TWO, THREE = World(), World(3, 4, 1.5)


def random(seed=0):
    return np.random.default_rng(seed)


def assessed(study, **recipe):
    fit = made.fit(study, **recipe)
    assessment = assess(study, fit, (*study.supervision.warnings, *study.estimate.warnings, *fit.warnings))
    assert "check_failed" not in codes(assessment)
    return assessment


def codes(assessment):
    return {finding.code for finding in assessment.verdict.findings}


def test_a_correction_that_helps_is_said_to_and_its_gain_is_right():
    data = made.noisy(TWO, 6000, random(), made.flips(0.05, 0.45))
    assessment = assessed(study := data.study())
    assert assessment.verdict.level == "sound" and "better than taking the labels" in assessment.verdict.summary
    assert 500 < assessment.verdict.effective_labels < 2500

    x, y = TWO.draw(50_000, random(1))
    naive = replace(data, supervision={"kind": "labels", "column": "y"}).study()
    ours, theirs = (np.mean((made.fit(each).predictor.scores(Matrix(x))[:, 0] > 0) == y) for each in (study, naive))
    gain = verdict.compare(study, made.fit(study)).over_baseline
    assert gain.total == pytest.approx(ours - theirs, abs=2.5 * gain.standard_error)


@pytest.mark.parametrize("l2", ["auto", 0.01])
@pytest.mark.parametrize("draw", [made.clean, made.noisy, made.positives, made.random_bags])
def test_features_that_say_nothing_make_a_model_unreliable(draw, l2):
    assessment = assessed(draw(World(gap=0), 800, random()).study(), l2=l2)
    assert (assessment.verdict.level, assessment.verdict.findings[0].code) == ("unreliable", "no_gain_over_constant")


@pytest.mark.parametrize(
    ("data", "recipe", "code"),
    [
        (made.varied_bags(TWO, 200, random()), {}, "few_bags"),
        (made.varied_bags(World(features=30), 600, random()), {}, "few_bags"),
        (made.random_bags(TWO, 1200, random(), size=100), {}, "similar_bags"),
        (made.noisy(TWO, 4000, random(3), made.flips(0.46, 0.46)), {}, "ill_conditioned_matrix"),
        (made.noisy(TWO, 300, random(3), made.flips(0.4, 0.4)), {}, "few_effective_labels"),
        (made.noisy(World(2, 20, 3), 100, random(), made.flips(0.3, 0.3)), {"method": "two_step"}, "unattainable_mu"),
        (
            replace(made.noisy(TWO, 500, random()), supervision={"kind": "unknown_noise", "column": "y"}),
            {},
            "noise_estimated",
        ),
    ],
)
def test_each_weakness_is_found(data, recipe, code):
    assessment = assessed(data.study(), l2=0.003, **recipe)
    assert code in codes(assessment) and assessment.verdict.level in ("caution", "unreliable")


def test_good_bags_raise_no_alarm_and_are_kept_for_the_report():
    data = made.varied_bags(TWO, 1500, random())
    assessment = assessed(study := data.study(), l2=0.003)
    assert (assessment.verdict.level, assessment.exhibits["bag_fit"]["bags"]) == ("sound", 30)
    predictor, rows = (
        made.fit(study, l2=0.003).predictor,
        data.columns["bag"] == assessment.exhibits["bag_fit"]["keys"][7],
    )
    probabilities = predictor.probabilities(predictor.scores(Matrix(data.x[rows])))
    assert assessment.exhibits["bag_fit"]["predicted"][7] == pytest.approx(probabilities.mean(axis=0))
    assert assessment.exhibits["bag_fit"]["reported"][7][1] == pytest.approx(data.y[rows].mean())


def test_bags_that_merely_differ_get_a_note():
    found = assessed(made.sorted_bags(TWO, 1000, random()).study(), l2=0.003).verdict
    assert found.level == "sound" and ("bags_differ", "note") in [(each.code, each.level) for each in found.findings]


def test_the_homogeneity_score_averages_one_and_rises_with_offsets():
    def score(seed, offset):
        return made.varied_bags(TWO, 1000, random(seed), 25, offset).study().evidence.bag_sample.homogeneity

    alike = [score(seed, 0) for seed in range(15)]
    assert 0.85 < np.mean([each.score for each in alike]) < 1.1 and not any(each.refuted for each in alike)
    assert score(0, 0.4).refuted and score(0, 0.4).score == pytest.approx(1 + 25 * 0.4**2 / 1.1, rel=0.3)


def test_the_bound_is_its_formula_and_stops_being_vacuous_with_enough_rows():
    data = made.noisy(TWO, 1000, random())
    fit = made.fit(study := data.study(), l2=0.01)
    widest = np.sqrt(1 + (data.x**2).sum(axis=1).max()) * np.linalg.norm(fit.predictor.coefficients)
    t, heaviest = np.sqrt(2 * np.log(40)), 1.1 / 0.7
    expected = (widest + np.log(np.cosh(widest / 2)) * t + widest * heaviest * (1 + t)) / np.sqrt(1000)
    bound = generalisation_bound(study, fit)
    assert bound.excess_risk == pytest.approx(expected, rel=1e-3) and bound.vacuous
    assert not generalisation_bound(made.noisy(TWO, 40_000, random()).study(), fit).vacuous


@pytest.mark.parametrize("loss", [loss.name for loss in LOSSES])
@pytest.mark.parametrize(("world", "draw"), [(THREE, made.audited), (TWO, made.varied_bags)])
def test_every_loss_gets_a_verdict(world, draw, loss):
    assessment = assessed(draw(world, 900, random()).study(), loss=loss, l2=0.05)
    assert "gain_over_constant" in codes(assessment) and assessment.verdict.bound is not None
    assert isinstance(assessment.intervals, Intervals) == (loss in ("logistic", "square", "matsushita", "unhinged"))


@pytest.mark.parametrize("draw", [made.noisy, made.varied_bags])
def test_wide_sparse_rows_keep_the_errors_of_mu_and_lose_only_the_intervals(draw):
    narrow, extra = draw(TWO, 1000, random()).study(), 20_000
    words = random_array((1000, extra), density=2e-4, format="csr", rng=0)
    rows = MemoryRows([Batch(Matrix(b.x.dense, words[b.ids]), b.groups, b.ids) for b in narrow.rows.batches])
    units = narrow.context.units
    context = replace(
        narrow.context, units=Units([], np.r_[units.centres, [0] * extra], np.r_[units.scales, [1] * extra])
    )
    study = replace(
        narrow, rows=rows, context=context, estimate=narrow.supervision.reestimate(rows, context, narrow.estimate)
    )
    np.testing.assert_allclose(
        study.evidence.mu_error().standard_errors[:4], narrow.evidence.mu_error().standard_errors, rtol=1e-6
    )
    assessment = assessed(study, l2=0.01)
    assert "20,005 coefficients" in str(assessment.intervals) and assessment.verdict.effective_labels is None
    assert "gain_over_constant" in codes(assessment)


def test_a_check_that_breaks_is_reported_and_spares_the_rest(monkeypatch, caplog):
    def out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(verdict, "theta_intervals", out_of_memory)
    fit = made.fit(study := made.noisy(TWO, 500, random()).study())
    assessment = assess(study, fit, ())
    assert assessment.verdict.level == "unchecked" and {"check_failed", "gain_over_constant"} <= codes(assessment)
    assert "evidence failed" in caplog.text and assessment.verdict.bound is not None


@settings(max_examples=60)
@given(
    draw=st.sampled_from([made.clean, made.noisy, made.audited, made.positives, made.random_bags, made.varied_bags]),
    world=st.builds(World, st.sampled_from([2, 2, 4]), st.sampled_from([1, 3]), st.sampled_from([0, 1, 30])),
    count=st.sampled_from([12, 45, 120, 600]),
    extra=st.sampled_from([np.zeros, np.ones, lambda count: np.eye(1, count)[0] * 25]),
    recipe=st.sampled_from([{}, {"method": "two_step"}, {"loss": "square"}, {"loss": "rho"}, {"l1": 1.0}]),
    l2=st.sampled_from([1e-3, 1e6]),
)
def test_odd_data_gets_a_finite_answer_or_a_reason(draw, world, count, extra, recipe, l2):
    data = draw(world, count, random())
    try:
        study = replace(data, x=np.column_stack([data.x, extra(count)])).study()
    except Refusal:
        reject()
    json.dumps(assessed(study, l2=l2, **recipe).verdict.model_dump(), allow_nan=False)
    assert not isinstance(or_withheld(lambda: study.evidence.mu_error()), Failed)
    with suppress(Refusal):  # a tiny sample may lack a class that its supervision lists
        json.dumps(to_jsonable_python(data.evaluate(world.predictor)), allow_nan=False)


def test_a_supplied_mu_keeps_its_own_errors_and_is_not_called_sound():
    data = made.clean(World(features=1), 200, random())
    mu = {"x[0]": float((2 * data.y - 1) @ data.x[:, 0] / 200)}
    supervision = {"kind": "mean_operator", "label_mean": 2 * data.y.mean() - 1, "mu": mu}
    study = replace(data, supervision=supervision | {"standard_error": {"x[0]": 0.03}}).study()
    assessment = assessed(study)
    assert (assessment.verdict.level, codes(assessment)) == ("unchecked", {"not_held_out"})
    assert study.evidence.mu_error().standard_errors.tolist() == [[0.03]] and isinstance(assessment.intervals, Withheld)


@pytest.mark.parametrize(("gap", "level"), [(0.15, "sound"), (0, "unreliable")])
def test_a_faint_signal_that_only_all_the_rows_show_is_not_condemned(monkeypatch, gap, level):
    monkeypatch.setattr(comparison, "_ROWS", 400)
    assessment = assessed(made.noisy(World(2, 20, gap), 20_000, random()).study(), l2=1e-3)
    assert assessment.verdict.level == level and "worse_than_uncorrected" not in codes(assessment)
    assert ("of its own labels" in assessment.verdict.summary) == bool(gap)


def test_labels_that_noise_has_nearly_erased_must_be_worth_more():
    assert [each.code for each in findings.of_worth(120, 5, noisy_labels=4000)] == ["few_effective_labels"]
    assert not [*findings.of_worth(120, 5, noisy_labels=400), *findings.of_worth(1200, 5, noisy_labels=40_000)]
