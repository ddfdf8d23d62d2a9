"""Conditional inference trees (Hothorn, Hornik and Zeileis 2006)."""

from survtree.tree.conditional.models import (
    ConditionalClassifier,
    ConditionalRegressor,
    ConditionalSurvivalTree,
)

__all__ = ["ConditionalClassifier", "ConditionalRegressor", "ConditionalSurvivalTree"]
