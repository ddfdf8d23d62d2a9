from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from survtree.cli import main
from tests.cohorts import read_table


@pytest.fixture
def survtree(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder. A refusal must be one message with status 2."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more, refused=False):
        try:
            status = main([*command.split(), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert status == (2 if refused else 0), err
        if refused:
            assert (out, err.count("survtree: error:")) == ("", 1)
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def cohort(tmp_path):
    """Also written as cohort.csv."""
    rng = np.random.default_rng(0)
    site = rng.choice(["Zürich", "=Oslo", "Leeds"], 150)
    age = rng.normal(60, 10, 150).round(1)
    days = rng.gamma(9, 50, 150) * np.where(site == "Leeds", 4, 1) * np.where(age > 60, 0.4, 1)
    table = pd.DataFrame(
        {
            "age": age,
            "site": site,
            "centre": rng.integers(1, 4, 150),
            "days": np.ceil(days).astype(int),
            "died": (rng.random(150) < 0.8).astype(int),
        }
    )
    table.to_csv(tmp_path / "cohort.csv", index=False)
    return table


@pytest.fixture
def fit_gbsg(survtree):
    read_table("gbsg").drop(columns="pid").to_csv("gbsg.csv", index=False)
    return lambda options, **more: survtree(f"fit gbsg.csv {options}", **more)
