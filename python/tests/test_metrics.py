"""Every metric against scikit-learn or SciPy."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import regcheck


def predictions(seed, size, positives, places):
    """Rounding makes ties, and puts scores on the edges of bins."""
    rng = np.random.default_rng(seed)
    y = rng.random(size) < positives
    y[:2] = [True, False]
    amount = rng.normal(1000, 50, size).round(places)
    truth = rng.choice(list("abcd"), size, p=[0.7, 0.2, 0.09, 0.01])
    columns = {
        "y": y,
        "s": np.clip(rng.normal(0.35 + 0.3 * y, 0.25), 0, 1).round(places),
        "other": y ^ (rng.random(size) < 0.2),
        "amount": amount,
        "guess": (amount + rng.normal(0.1, 20, size)).round(places),
        "truth": truth,
        "label": np.where(rng.random(size) < 0.7, truth, rng.choice(list("abce"), size)),
    }
    return pl.DataFrame(columns)


def ece(y, s, bins):
    observed, predicted = calibration_curve(y, s, n_bins=bins)
    counts = np.bincount(np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], s))
    return np.abs(observed - predicted) @ counts[counts > 0] / len(s)


def references(frame):
    y, s, other, amount, guess, truth, label = (frame[name].to_numpy() for name in frame.columns[:7])
    error = stats.ttest_1samp(guess - amount, 0)
    only_y, disagreements = int((y & ~other).sum()), int((y != other).sum())
    return {
        "auc(y, s)": metrics.roc_auc_score(y, s),
        "average_precision(y, s)": metrics.average_precision_score(y, s),
        "log_loss(y, s)": metrics.log_loss(y, s),
        "ece(y, s)": ece(y, s, 10),
        "ece(y, s, 4)": ece(y, s, 4),
        "f1(truth, label)": metrics.f1_score(truth, label, average="macro", zero_division=0),
        "weighted_f1(truth, label)": metrics.f1_score(truth, label, average="weighted", zero_division=0),
        "mae(amount, guess)": metrics.mean_absolute_error(amount, guess),
        "rmse(amount, guess)": metrics.root_mean_squared_error(amount, guess),
        "r2(amount, guess)": metrics.r2_score(amount, guess),
        "corr(amount, -guess)": stats.pearsonr(amount, -guess).statistic,
        "spearman(amount, s)": stats.spearmanr(amount, s).statistic,
        "mcnemar(y, other)": stats.binomtest(only_y, disagreements).pvalue if disagreements else 1,
        "t_test(guess - amount)": error.pvalue,
        "ci_low(guess - amount)": error.confidence_interval().low,
        "ci_high(guess - amount, 99.9%)": error.confidence_interval(0.999).high,
    }


def measure(suite, expressions, output, **settings):
    named = {f"m{number}": expression for number, expression in enumerate(expressions)}
    report = regcheck.check(
        suite("- {id: a, overall: count() > 0}", f"metrics: {json.dumps(named)}"), output, **settings
    )
    return dict(zip(expressions, report.metrics.values(), strict=True))


@pytest.mark.parametrize("places", [1, 3, 17])
@pytest.mark.parametrize(("size", "positives"), [(3, 0.5), (8, 0.5), (300, 0.02), (40_000, 0.3)])
def test_the_metrics_of_a_table(suite, tmp_path, size, positives, places):
    frame = predictions(size + places, size, positives, places)
    expected = references(frame)
    measured = measure(suite, expected, frame)
    assert measured == pytest.approx(expected, rel=1e-9, abs=1e-12)

    frame.reverse().write_csv(tmp_path / "out.csv")
    assert measure(suite, expected, tmp_path / "out.csv", threads=3, memory=1) == measured


def test_the_metrics_of_tiny_groups(suite, tmp_path):
    groups = [predictions(seed, 4 + seed % 5, 0.5, 2).with_columns(group=seed) for seed in range(25)]
    expected = [references(group) for group in groups]
    never = [f"{expression} is null" for expression in expected[0]]
    rules = suite(f"- {{id: a, by: group, overall: {json.dumps(never)}}}")
    report = regcheck.check(rules, pl.concat(groups), examples=len(groups))
    for expression, failure in zip(expected[0], report.failures, strict=True):
        observed = [example["observed"][expression] for example in failure.examples]
        assert observed == pytest.approx([group[expression] for group in expected], rel=1e-9, abs=1e-12), expression


@pytest.mark.parametrize("size", [999_000, 1_100_000])
def test_the_tests_of_a_million_records(suite, size):
    rng = np.random.default_rng(size)
    frame = pl.DataFrame(
        {"x": rng.normal(0.002, 1, size).round(3), "a": rng.random(size) < 0.5, "b": rng.random(size) < 0.5}
    )
    result = stats.ttest_1samp(frame["x"], 0)
    expected = {
        "t_test(x)": result.pvalue,
        "ci_low(x)": result.confidence_interval().low,
        "mcnemar(a, b)": stats.binomtest((frame["a"] & ~frame["b"]).sum(), (frame["a"] != frame["b"]).sum()).pvalue,
    }
    assert measure(suite, expected, frame) == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_the_scores_of_rankings(suite):
    rng = np.random.default_rng(1)
    scores = rng.random((200, 12))
    grades = rng.integers(0, 4, scores.shape) * (rng.random(scores.shape) < 0.4)
    grades[:, 0] += 1
    best = np.array([rng.integers(12) for _ in scores])
    records = [
        {
            "ranked": np.argsort(-score).tolist(),
            "relevant": np.flatnonzero(grade).tolist(),
            "grades": {str(item): gain for item, gain in enumerate(grade.tolist())},
            "best": item,
        }
        for score, grade, item in zip(scores, grades, best, strict=True)
    ]
    expected = {
        "mean(ndcg(ranked, relevant))": metrics.ndcg_score(grades > 0, scores),
        "mean(ndcg(ranked, grades, 5))": metrics.ndcg_score(grades, scores, k=5),
        "mean(recall_at(ranked, best, 3))": metrics.top_k_accuracy_score(best, scores, k=3, labels=range(12)),
        "mean(reciprocal_rank(ranked, best))": metrics.label_ranking_average_precision_score(np.eye(12)[best], scores),
    }
    assert measure(suite, expected, records) == pytest.approx(expected, rel=1e-9)


def test_diff_takes_the_options_of_unchanged():
    old = [{"ID": "a", "note": None, "calls": [{"name": "f", "args": '{"x": 1}'}, {"name": "g", "args": "{}"}]}]
    new = [{"id": "A", "calls": [{"name": "g", "args": "{ }"}, {"name": "f", "args": '{"x":1.0}'}]}]
    options = {
        "match": {"calls": "name"},
        "ignore": {"id": "case"},
        "as_json": "$..args",
        "renamed": {"id": "ID"},
        "missing": "null",
    }
    assert regcheck.diff(old, new, key="id", **options)
    for left_out in options:
        assert not regcheck.diff(old, new, key="id", **{**options, left_out: None}), left_out
