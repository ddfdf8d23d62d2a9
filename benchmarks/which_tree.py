"""Every survival tree on the same cohorts: the tables of docs/which-tree.md.

python -m benchmarks.which_tree [structure] [bias] [concordance] [seconds] [outliers] [--runs N]
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone

import survtree as st
from benchmarks.measure import timed
from benchmarks.studies import (
    cross_validated_c,
    false_split_rate,
    fitted,
    recovery_rate,
    study_parser,
)
from tests.cohorts import NOISE, REAL
from tests.trees import used_predictors

SURVIVAL_TREES = {
    "node re-sampling": st.NodeResamplingSurvivalTree(),
    "conditional": st.ConditionalSurvivalTree(),
    "logrank": st.SurvivalTree(),
    "logrank, significance": st.SurvivalTree(pruning="significance"),
    "logrank, Segal": st.SurvivalTree(pruning="segal"),
    "deviance": st.SurvivalTree(criterion="deviance"),
    "deviance, least loss": st.SurvivalTree(criterion="deviance", standard_errors=0),
    "exponential": st.SurvivalTree(criterion="exponential"),
    "Wasserstein": st.SurvivalTree(criterion="wasserstein"),
    "Zhang, adaptive": st.SurvivalTree(criterion="zhang"),
    "Zhang, global": st.SurvivalTree(criterion="zhang", normalization="global"),
}
REGRESSORS = {
    "node re-sampling": st.NodeResamplingRegressor(),
    "conditional": st.ConditionalRegressor(),
    "CART": st.RegressionTree(),
    "CART, leaves of 1": st.RegressionTree(min_samples_leaf=1),
}
CLASSIFIERS = {
    "node re-sampling": st.NodeResamplingClassifier(),
    "conditional": st.ConditionalClassifier(),
    "CART": st.ClassificationTree(),
}


def tabulate(models, measure, form):
    """Prints a row for each model, from measure(model): a dict of columns."""
    rows = {name: measure(clone(model).set_params(n_jobs=1)) for name, model in models.items()}
    print(pd.DataFrame(rows).T.to_string(float_format=form.format), end="\n\n", flush=True)


def structure(runs):
    """Splits on noise, and exact recovery of the thesis's cohorts, at 400 rows."""

    def measure(model):
        return {
            "noise": false_split_rate(model, NOISE["noise"], 400, runs),
            "unequal follow-up": false_split_rate(model, NOISE["unequal follow-up"], 400, runs),
            "step": recovery_rate(model, "step", 400, runs),
            "XOR": recovery_rate(model, "xor", 400, runs),
        }

    tabulate(SURVIVAL_TREES, measure, "{:.0%}")


def first_choice(model, X, y, seed):
    """The predictor that the root takes when it must split."""
    stump = {"max_depth": 1, "pruning": None, "lookahead": None, "pair_search": False}
    if "adjustment" in model.get_params():
        stump["alpha"] = 1
    known = {name: value for name, value in stump.items() if name in model.get_params()}
    feature = fitted(clone(model).set_params(**known), X, y, seed).tree_.feature[0]
    return X.columns[feature] if feature >= 0 else None


def unrelated_predictors(rng, n_rows):
    return pd.DataFrame(
        {
            "2 values": rng.integers(2, size=n_rows),
            "5 values": rng.integers(5, size=n_rows),
            "continuous": rng.normal(size=n_rows),
            "half missing": np.where(rng.random(n_rows) < 0.5, np.nan, rng.normal(size=n_rows)),
            "10 categories": pd.Categorical(rng.integers(10, size=n_rows)),
        }
    )


def bias(runs):
    """How often the root takes each of five predictors that are all noise. Unbiased is 20%."""
    samples = [
        (unrelated_predictors(np.random.default_rng([seed, 3]), 200), NOISE["noise"](200, seed)[1])
        for seed in range(4 * runs)
    ]
    same_search = ("logrank, significance", "logrank, Segal", "deviance, least loss")
    families = [
        ({name: m for name, m in SURVIVAL_TREES.items() if name not in same_search}, lambda y: y),
        (dict(list(REGRESSORS.items())[:3]), lambda y: y["time"]),
        (CLASSIFIERS, lambda y: y["time"] > 45),
    ]
    for models, response in families:

        def measure(model, response=response):
            chosen = [first_choice(model, X, response(y), s) for s, (X, y) in enumerate(samples)]
            return {name: chosen.count(name) / len(chosen) for name in samples[0][0]}

        tabulate(models, measure, "{:.0%}")


def concordance(runs):
    """Cross-validated Harrell's C on the real cohorts."""
    cohorts = {name: load() for name, load in REAL.items()}

    def measure(model):
        scores = {name: cross_validated_c(model, X, y) for name, (X, y) in cohorts.items()}
        return scores | {"mean": np.mean(list(scores.values()))}

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*missing")  # Some folds hold a column's only gaps.
        tabulate(SURVIVAL_TREES, measure, "{:.3f}")


def seconds(runs):
    """A default fit, pruning included, on one thread."""
    cohorts = {"gbsg": REAL["gbsg"](), "flchain": REAL["flchain"]()}
    cohorts["10,000 simulated"] = st.datasets.make_cohort(10_000, random_state=0)

    def measure(model):
        fitted(model, *cohorts["gbsg"], 0)  # Imports are not timed.
        return {name: timed(fitted, model, X, y, 0)[1] for name, (X, y) in cohorts.items()}

    tabulate(SURVIVAL_TREES, measure, "{:.3f}")


def outliers(runs):
    """The step cohort's means with normal errors, before and after two rows become 240 and 250."""
    samples = []
    for seed in range(2 * runs):
        X, _ = NOISE["noise"](200, seed)
        mean = np.where(X["X1"] > 69, 30, np.where(X["X2"] == 1, 70, 50))
        y = np.random.default_rng([seed, 4]).normal(mean, 20)
        samples.append((X, y, np.append([240, 250], y[2:])))

    def measure(model):
        rows = []
        for seed, (X, *responses) in enumerate(samples):
            roots = [first_choice(model, X, y, seed) in ("X1", "X2") for y in responses]
            used = [used_predictors(fitted(model, X, y, seed)) == {"X1", "X2"} for y in responses]
            rows.append(roots + used)
        columns = ("true root", "with outliers", "exact recovery", "with outliers ")
        return dict(zip(columns, np.mean(rows, axis=0), strict=True))

    tabulate(REGRESSORS, measure, "{:.0%}")


if __name__ == "__main__":
    parser = study_parser(__doc__, (structure, bias, concordance, seconds, outliers), several=True)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    for study in options.studies:
        print(study.__doc__)
        study(options.runs)
