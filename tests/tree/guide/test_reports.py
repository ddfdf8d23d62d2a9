import numpy as np
import pandas as pd
import pytest

import survtree as st
from tests.cohorts import load_slump
from tests.cohorts.trajectories import make_shapes


def test_plots_hold_the_leaves_curves(plt):
    X, y = make_shapes(300, seed=0)
    tree = st.LongitudinalTree(max_depth=1, pruning=None).fit(X, y, subject="id", time="time")
    one_of_each = X.iloc[np.unique(tree.apply(X), return_index=True)[1]]
    together = [line for line in st.plot.trajectories(tree).lines if line.get_ls() == "-"]
    apart = [ax.lines[-1] for ax in st.plot.tree(tree).axes[1:]]
    for lines in (together, apart):
        assert len(lines) == 2
        for leaf, line in enumerate(lines):
            times, drawn = line.get_data()
            expected = tree.predict_trajectories(one_of_each, times)[leaf]
            assert drawn[np.isfinite(drawn)] == pytest.approx(expected[np.isfinite(drawn)])


def test_plots_hold_profiles_and_tests(plt):
    X, y = load_slump()
    tree = st.GuideRegressor(max_depth=1, pruning=None).fit(X, y)
    drawn = np.array([line.get_ydata() for line in st.plot.trajectories(tree).lines])
    assert drawn == pytest.approx(((y - y.mean()) / y.std()).groupby(tree.apply(X)).mean().values)
    assert st.plot.tree(tree, panel="flow").axes[1].get_ylabel() == "flow"
    assert st.plot.importance(tree).get_yticklabels()[0].get_text() == "water"


@pytest.mark.parametrize("kind", ["constant", "linear", "curves"])
def test_a_page_withholds_a_response_that_few_have(kind, tmp_path):
    X, common = make_shapes(100, seed=1)
    y = pd.DataFrame({"common": common, "rare": np.where(X.index == 0, 876543, np.nan)})
    if kind == "curves":
        tree = st.LongitudinalTree(max_depth=0).fit(X, y, subject="id", time="time")
    else:
        tree = st.GuideRegressor(leaf_model=kind, max_depth=0).fit(X, y)
    assert "876,543" in st.export_text(tree)
    st.export_html(tree, tmp_path / "tree.html")
    page = (tmp_path / "tree.html").read_text("utf-8")
    assert "common" in page
    assert "876,5" not in page
    assert "8765" not in page
