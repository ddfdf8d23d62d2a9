"""What the studies share: their command line, and the rates by which trees are judged."""

import argparse

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

import survtree as st
from tests.trees import used_predictors


def study_parser(description, studies, *, several=False):
    """Parses a name into the function `study`, or names into `studies`, by default all."""
    by_name = {function.__name__: function for function in studies}

    def study(name):
        if name not in by_name:
            raise argparse.ArgumentTypeError(f"there is no study {name!r}")
        return by_name[name]

    parser = argparse.ArgumentParser(description=description)
    names = {"type": study, "metavar": "|".join(by_name)}
    if several:
        parser.add_argument("studies", nargs="*", default=studies, **names)
    else:
        parser.add_argument("study", **names)
    return parser


def fitted(model, X, y, seed):
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    return model.fit(X, y)


def false_split_rate(model, make, n_rows, runs):
    return np.mean([fitted(model, *make(n_rows, s), s).get_n_leaves() > 1 for s in range(runs)])


def recovery_rate(model, kind, n_rows, runs):
    cohorts = (st.datasets.make_cohort(n_rows, kind=kind, random_state=s) for s in range(runs))
    used = [used_predictors(fitted(model, X, y, s)) for s, (X, y) in enumerate(cohorts)]
    return np.mean([names == {"X1", "X2"} for names in used])


def folds(n_rows):
    """Five folds, drawn four times over for a small cohort."""
    draws = (KFold(5, shuffle=True, random_state=s) for s in range(4 if n_rows < 2000 else 1))
    return [fold for draw in draws for fold in draw.split(np.arange(n_rows))]


def cross_validated_c(model, X, y):
    return np.mean(
        [
            fitted(model, X.iloc[train], y[train], seed).score(X.iloc[test], y[test])
            for seed, (train, test) in enumerate(folds(len(y)))
        ]
    )
