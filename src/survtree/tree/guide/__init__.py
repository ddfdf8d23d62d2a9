"""GUIDE trees: tests on the signs of residuals choose the predictor, and then comes the cut."""

from survtree.tree.guide.regressor import GuideRegressor

__all__ = ["GuideRegressor"]
