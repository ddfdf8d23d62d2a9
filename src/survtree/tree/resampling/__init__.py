"""Trees grown by node re-sampling."""

from survtree.tree.resampling.diagnostics import NodeReport
from survtree.tree.resampling.survival import NodeResamplingSurvivalTree
from survtree.tree.resampling.uncensored import NodeResamplingClassifier, NodeResamplingRegressor

__all__ = [
    "NodeReport",
    "NodeResamplingClassifier",
    "NodeResamplingRegressor",
    "NodeResamplingSurvivalTree",
]
