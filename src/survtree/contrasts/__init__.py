"""Effects in units of time: contrasts of any summary of any model's curves."""

from survtree.contrasts.bagging import BaggedSurvivalModel
from survtree.contrasts.contrast import FunctionalContrast, UndefinedSummaryWarning
from survtree.contrasts.outliving import OutliveProbability, outlive_probability
from survtree.contrasts.replicates import BootstrapWarning

__all__ = [
    "BaggedSurvivalModel",
    "BootstrapWarning",
    "FunctionalContrast",
    "OutliveProbability",
    "UndefinedSummaryWarning",
    "outlive_probability",
]
