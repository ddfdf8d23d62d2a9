"""Values from R. Each JSON file here was written by the R script of the same name."""

import json
from pathlib import Path

import numpy as np


def exported(name):
    return json.loads((Path(__file__).parent / f"{name}.json").read_text())


def tree_weights(case, n_rows):
    """The weights of a case of rpart.R or partykit.R."""
    return 1.0 + np.arange(n_rows) % 3 if case["weighted"] else None
