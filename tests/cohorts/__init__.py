"""Cohorts that tests and benchmarks share. README.md has the credit for the real ones."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

import survtree as st


def path_of(name):
    """The CSV file of a cohort that is bundled with the package, or kept here."""
    bundled = files("survtree.datasets") / f"{name}.csv"
    return bundled if bundled.is_file() else Path(__file__).parent / f"{name}.csv"


def read_table(name):
    return pd.read_csv(path_of(name))


def load_heart():
    """Every column, for its rows are intervals that only `id` ties together."""
    table = read_table("heart")
    return table, st.surv(entry=table["start"], time=table["stop"], event=table["event"])


def load_slump():
    table = read_table("slump")
    return table.iloc[:, :7], table.iloc[:, 7:]


def load_lung():
    table = read_table("lung")
    y = st.surv(time=table.pop("time"), event=table.pop("status"), event_value=2)
    return table, y


def load_mgus2():
    table = read_table("mgus2").drop(columns=["id", "ptime", "pstat"])
    y = st.surv(time=table.pop("futime"), event=table.pop("death"))
    return table, y


REAL = {
    "gbsg": st.datasets.load_gbsg,
    "pbc": st.datasets.load_pbc,
    "veteran": st.datasets.load_veteran,
    "flchain": st.datasets.load_flchain,
    "lung": load_lung,
    "mgus2": load_mgus2,
}


def _unrelated_outcome(n_rows, rng, censoring):
    lifetime = rng.exponential(size=n_rows)
    return st.surv(time=np.minimum(lifetime, censoring), event=lifetime <= censoring)


def plain_noise(n_rows, seed):
    return st.datasets.make_cohort(n_rows, kind="noise", random_state=seed)


def rare_events(n_rows, seed):
    """2% events, and five more predictors that 1% of the rows have."""
    X, _ = plain_noise(n_rows, seed)
    rng = np.random.default_rng([seed, 1])
    X[[f"rare{j}" for j in range(5)]] = rng.random((n_rows, 5)) < 0.01
    return X, _unrelated_outcome(n_rows, rng, rng.uniform(0, 0.04, n_rows))


def many_predictors(n_rows, seed):
    _, y = plain_noise(n_rows, seed)
    return np.random.default_rng([seed, 1]).normal(size=(n_rows, 500)), y


def many_levels(n_rows, seed):
    X, y = plain_noise(n_rows, seed)
    X["site"] = pd.Categorical(np.random.default_rng([seed, 1]).integers(300, size=n_rows))
    return X, y


def unequal_follow_up(n_rows, seed):
    """X1 sets the length of follow-up, as the year of entry does, and X2 cuts it to a tenth."""
    X, _ = plain_noise(n_rows, seed)
    rng = np.random.default_rng([seed, 1])
    follow_up = 3 * X["X1"].rank(pct=True) * np.where(X["X2"] == 1, 0.1, 1)
    return X, _unrelated_outcome(n_rows, rng, follow_up.to_numpy())


NOISE = {
    "noise": plain_noise,
    "2% events": rare_events,
    "500 predictors": many_predictors,
    "300 levels": many_levels,
    "unequal follow-up": unequal_follow_up,
}
