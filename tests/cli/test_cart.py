import pytest

import survtree as st
from tests.cohorts import read_table


@pytest.fixture
def fit(survtree):
    read_table("gbsg").drop(columns="pid").to_csv("gbsg.csv", index=False)
    return lambda options, **more: survtree(f"fit gbsg.csv {options}", **more)


def test_counts_with_exposure(fit):
    assert "rate " in fit("--response status --exposure rfstime --save m").out
    X, y = st.datasets.load_gbsg()
    assert st.load("m").predict(X, exposure=y["time"]).sum() == pytest.approx(299)
    refused = fit("--response status --exposure rfstime --method conditional", refused=True)
    assert "does not take --exposure" in refused.err


@pytest.mark.parametrize("criterion", ["deviance", "exponential", "wasserstein", "zhang"])
def test_survival_criteria(fit, criterion):
    settings = f"--set criterion={criterion} --set missing=surrogate --max-depth 2"
    fit(f"--time rfstime --event status --method cart {settings} --save m --html page.html")
    assert st.load("m").criterion == criterion
    assert st.load("m").restore().get_n_leaves() > 1
