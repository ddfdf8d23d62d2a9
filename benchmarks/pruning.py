"""How often each pruning splits on noise, and finds a true tree: python -m benchmarks.pruning"""

import argparse

import pandas as pd

import survtree as st
from tests.trees import used_predictors

PRUNINGS = ("split-complexity", "significance", "segal")


def trials(kind, n_rows, n_samples):
    for seed in range(n_samples):
        X, y = st.datasets.make_cohort(n_rows, kind=kind, random_state=seed)
        settings = {"random_state": seed, "n_jobs": 1}
        models = {name: st.SurvivalTree(pruning=name, **settings).fit(X, y) for name in PRUNINGS}
        models["cost-complexity"] = st.RegressionTree(**settings).fit(X, y["time"])
        for name, model in models.items():
            used = used_predictors(model)
            yield {"pruning": name, "splits": bool(used), "exact": used == {"X1", "X2"}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--samples", type=int, default=200)
    options = parser.parse_args()
    noise, step = (
        pd.DataFrame(trials(kind, options.rows, options.samples)).groupby("pruning").mean()
        for kind in ("noise", "step")
    )
    print(pd.DataFrame({"splits on noise": noise["splits"], "exact": step["exact"]}).round(3))


if __name__ == "__main__":
    main()
