"""GUIDE trees for repeated measurements."""

from survtree.tree.longitudinal.deviation import deviation_trajectory
from survtree.tree.longitudinal.model import LongitudinalTree

__all__ = ["LongitudinalTree", "deviation_trajectory"]
