import pytest

import survtree as st


def test_counts_with_exposure(fit_gbsg):
    assert "rate " in fit_gbsg("--response status --exposure rfstime --save m").out
    X, y = st.datasets.load_gbsg()
    assert st.load("m").predict(X, exposure=y["time"]).sum() == pytest.approx(299)
    refused = fit_gbsg("--response status --exposure rfstime --method conditional", refused=True)
    assert "does not take --exposure" in refused.err


@pytest.mark.parametrize("criterion", ["deviance", "exponential", "wasserstein", "zhang"])
def test_survival_criteria(fit_gbsg, criterion):
    settings = f"--set criterion={criterion} --set missing=surrogate --max-depth 2"
    fit_gbsg(f"--time rfstime --event status --method cart {settings} --save m --html page.html")
    assert st.load("m").criterion == criterion
    assert st.load("m").restore().get_n_leaves() > 1
