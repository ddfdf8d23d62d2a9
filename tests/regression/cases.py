"""The cohorts and cases of tests/reference/regression.R."""

from functools import cache

import numpy as np

import survtree as st
from tests.cohorts import load_heart
from tests.reference import exported

R = exported("regression")


@cache
def cohort(name):
    return load_heart() if name == "heart" else getattr(st.datasets, f"load_{name}")()


def inputs(case):
    """X, y, the weights and the groups of a case."""
    X, y = cohort(case["cohort"])
    row = np.arange(1, len(y) + 1)
    weights = {"none": None, "whole": 1 + row % 3, "fractions": 0.3 + row % 7 / 5}[case["weights"]]
    groups = X["id"] if case["cohort"] == "heart" else row // 2
    return X, y, weights, groups if case["clustered"] else None


def label(case):
    return "-".join([case["cohort"], case["weights"], case.get("ties") or case["distribution"]])
