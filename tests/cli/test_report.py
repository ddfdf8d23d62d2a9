import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import survtree as st
from survtree.cli import main


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ("--time rfstime --event status --method conditional", "adjusted_pvalue"),
        ("--response status --drop rfstime --categorical status --method conditional", "pvalue"),
        ("--response rfstime --drop status --method guide", "chi_square"),
        ("--response rfstime --drop status", "oob_statistic"),
    ],
)
def test_show_gives_any_trees_evidence_at_any_node(fit_gbsg, survtree, options, column):
    fit_gbsg(f"{options} --max-depth 2 --save m")
    nodes = st.load("m").nodes_
    predictors = json.loads(survtree("show m --json --node 0").out)["predictors"]
    assert predictors[0]["predictor"] == nodes["feature"][0]
    assert column in predictors[0]
    for node, rule in zip(nodes["node"], nodes["rule"], strict=True):
        assert rule in survtree("show m --node", node).out


def test_the_page_has_the_tau_of_the_text(fit_gbsg):
    assert "0 to 1,234" in fit_gbsg("--time rfstime --event status --tau 1234 --html page.html").out
    assert "Restricted mean to 1,234" in Path("page.html").read_text(encoding="utf-8")


def test_times_made_from_dates_have_their_unit(survtree, cohort):
    start = np.datetime64("2020-01-01")
    last = start + cohort.pop("days").to_numpy().astype("timedelta64[D]")
    dated = cohort.assign(first=start, last=last)
    dated.to_csv("dated.csv", index=False)
    command = "fit dated.csv --start first --end last --event died --unit weeks --html page.html"
    assert "times in weeks" in survtree(command).out.splitlines()[0]
    assert '"timeUnit":"weeks"' in Path("page.html").read_text(encoding="utf-8")


def test_a_lack_of_memory_is_one_message(capsys):
    with patch("survtree.cli.demo.load_gbsg", side_effect=MemoryError):
        assert main(["demo"]) == 1
    assert capsys.readouterr().err.startswith("survtree: error: out of memory")


def test_a_tau_that_the_page_cannot_have_is_refused_before_the_fit(fit_gbsg):
    refused = fit_gbsg("--time rfstime --event status --tau 3650 --html page.html", refused=True)
    assert "--html needs a --tau within follow-up, which ends at 2659" in refused.err
