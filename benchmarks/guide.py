"""GUIDE's selection bias, recovery and speed: python -m benchmarks.guide STUDY."""

from collections import Counter

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import survtree as st
from benchmarks.measure import seconds
from benchmarks.studies import study_parser
from tests.cohorts.trajectories import make_shapes, true_shape
from tests.trees import used_predictors

ROLES = {"subject": "id", "time": "time"}
KINDS = (
    "binary",
    "5 values",
    "normal",
    "skewed",
    "50% missing",
    "90% missing",
    "5 levels",
    "50 levels",
)


def noise_predictors(n_rows, rng):
    normal = rng.normal(size=(4, n_rows))
    gaps = np.where(rng.random((2, n_rows)) < [[0.5], [0.9]], np.nan, normal[2:])
    counts = rng.integers([[2], [5], [5], [50]], size=(4, n_rows))
    return np.vstack([counts[:2], normal[0], np.exp(2 * normal[1]), gaps, counts[2:]]).T


def bias(n_runs=1000, n_rows=300):
    """The share of noise cohorts whose root splits on each kind of predictor."""
    stump = {"max_depth": 1, "pruning": None, "categorical_features": [6, 7], "n_jobs": 1}

    def regress(model, n_responses, gaps=0.0):
        def fit(X, rng):
            y = rng.normal(size=(n_rows, n_responses)) + rng.normal(size=(n_rows, 1))
            return model.fit(X, np.where(rng.random(y.shape) < gaps, np.nan, y))

        return fit

    def trajectories(X, rng):
        subject, visit = np.nonzero(rng.random((n_rows, 6)) >= 0.3)
        y = rng.normal(size=n_rows)[subject] + rng.normal(size=len(visit))
        return st.LongitudinalTree(**stump).fit(X[subject], y, subject=subject, time=visit)

    guide = st.GuideRegressor(**stump)
    fits = {
        "RegressionTree": regress(st.RegressionTree(**stump), 1),
        "1 response": regress(guide, 1),
        "3 responses": regress(guide, 3),
        "12 responses, 20% missing": regress(guide, 12, 0.2),
        "linear leaves": regress(st.GuideRegressor(leaf_model="linear", **stump), 1),
        "trajectories": trajectories,
    }
    shares = {}
    for name, fit in fits.items():
        rng = np.random.default_rng(0)
        chosen = [fit(noise_predictors(n_rows, rng), rng).tree_.feature[0] for _ in range(n_runs)]
        shares[name] = 100 * np.bincount(chosen, minlength=len(KINDS)) / n_runs
    print(pd.DataFrame(shares, KINDS).T.round(1).to_string())


def shapes(n_runs=50, cases=((600, 1.0), (200, 1.0), (600, 0.5), (600, 0.0))):
    """Groups with one mean level and three shapes, and the same cohorts without any groups."""
    for n_subjects, effect in cases:
        counts, errors = Counter(), []
        for seed in range(n_runs):
            X, y = make_shapes(n_subjects, seed, effect)
            tree = st.LongitudinalTree(random_state=seed, n_jobs=1).fit(X, y, **ROLES)
            used = used_predictors(tree)
            counts.update(both={"x0", "x1"} <= used, exact=used == {"x0", "x1"}, splits=bool(used))
            errors.append(np.mean((tree.predict(X, time="time") - true_shape(X, effect)) ** 2))
        print(n_subjects, effect, dict(counts), f"of {n_runs}; error {np.mean(errors) ** 0.5:.3f}")


def make_responses(n_rows):
    """Three responses on the 20 predictors of `make_cohort`."""
    X = st.datasets.make_cohort(n_rows, random_state=0)[0].to_numpy(float)
    means = [0.8 * (X[:, 0] > 0.3) + 0.02 * X[:, 10], 0.5 * X[:, 1] * X[:, 15], -0.4 * abs(X[:, 2])]
    return X, np.column_stack(means) + np.random.default_rng(1).normal(size=(len(X), 3))


def speed():
    """One unpruned tree on 100,000 rows, beside scikit-learn's, on one thread."""
    X, y = make_responses(100_000)
    for depth, leaf in [(6, 7), (12, 7), (None, 7), (None, 1)]:
        limits = {"max_depth": depth, "min_samples_leaf": leaf}
        ours, theirs = (
            st.GuideRegressor(pruning=None, n_jobs=1, **limits),
            DecisionTreeRegressor(**limits),
        )
        own, peer = seconds(ours.fit, X, y, rounds=2), seconds(theirs.fit, X, y)
        print(
            f"depth {depth}, leaf {leaf}: {own:.3f} s ({ours.get_n_leaves()} leaves), scikit-learn "
            f"{peer:.2f} s ({theirs.get_n_leaves()} leaves), ratio {peer / own:.1f}"
        )


def scaling():
    """Trajectories: the grown tree and the default fit, on one thread."""
    st.LongitudinalTree().fit(*make_shapes(30, seed=0), **ROLES)  # Imports are not timed.
    for n_subjects in (6_250, 25_000, 100_000):
        X, y = make_shapes(n_subjects, seed=0)
        models = {
            "grown": st.LongitudinalTree(pruning=None, n_jobs=1),
            "default": st.LongitudinalTree(random_state=0, n_jobs=1),
        }
        times = {name: seconds(m.fit, X, y, **ROLES) for name, m in models.items()}
        print(n_subjects, ", ".join(f"{name} {time:.3f} s" for name, time in times.items()))


if __name__ == "__main__":
    study_parser(__doc__, (bias, shapes, speed, scaling)).parse_args().study()
