import io

import pandas as pd
import pytest

import survtree as st
from tests.cohorts import read_table


@pytest.mark.parametrize("responses", ["flow --method guide", "slump,flow,strength"])
def test_responses_may_have_gaps(survtree, responses):
    table = read_table("slump")
    table.loc[:4, "flow"] = None
    table.to_csv("concrete.csv", index=False)
    text = survtree(f"fit concrete.csv --response {responses} --features water,slag --save m").out
    assert ("left out 5 rows" in text) == ("guide" in responses)
    found = pd.read_csv(io.StringIO(survtree("predict m concrete.csv").out))
    name = "prediction" if "guide" in responses else "prediction_flow"
    assert found[name].to_numpy() == pytest.approx(table.flow.groupby(found.leaf).transform("mean"))


def test_two_series_from_a_file_to_predictions(survtree):
    table = read_table("cd4")
    table["wobble"] = st.deviation_trajectory(table.logcd4, subject=table.id, time=table.week)
    table.to_csv("cd4.csv", index=False)
    fit = "fit cd4.csv --response logcd4,wobble --subject id --time week --max-depth 1"
    text = survtree(f"{fit} --times 8,16 --save m --html page.html").out
    assert "1,309 subjects, 5,036 visits" in text
    assert "mean wobble at week 8, 16:" in text
    found = pd.read_csv(io.StringIO(survtree("predict m cd4.csv --times 8,16").out))
    expected = st.load("m").predict(table, time=16)
    assert found[["prediction_logcd4_16", "prediction_wobble_16"]].values == pytest.approx(expected)


def test_a_predictor_that_varies_is_named_with_its_line(survtree):
    table = read_table("cd4")
    table.loc[2, "age"] += 1
    table.to_csv("cd4.csv", index=False)
    error = survtree("fit cd4.csv --response logcd4 --subject id --time week", refused=True).err
    assert "'age' varies within a subject" in error
    assert "line 4" in error
