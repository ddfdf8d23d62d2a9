"""What every survival tree shares, whatever chooses its splits."""

from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survtree._model import SurvivalMixin
from survtree._typing import Floats, Ints
from survtree.curves import NodeCurves, SurvivalCurves
from survtree.data.outcome import Outcome
from survtree.data.responses import training_outcome
from survtree.tree.base import TreeModel
from survtree.tree.structure import Tree
from survtree.tree.survival_leaves import SurvivalLeaves


def survival_leaves(
    tree: Tree, leaf_of_row: Ints, outcome: Outcome, weights: Floats | None
) -> SurvivalLeaves:
    return SurvivalLeaves(NodeCurves.from_rows(tree.parent, leaf_of_row, outcome, weights))


class SurvivalTreeModel(SurvivalMixin, TreeModel[SurvivalLeaves]):
    def predict(self, X: Any) -> Floats:
        """The risk of each row's leaf: its events over those expected under the root's hazard."""
        leaves = self.apply(X)
        return self.leaves_.counts.risk[leaves]

    @property
    def unique_times_(self) -> Floats:
        check_is_fitted(self)
        return self.leaves_.counts.unique_times

    def summary(self, times: Any = None, tau: float | None = None) -> pd.DataFrame:  # type: ignore[override]
        """A row for each leaf: its rule, size, median, restricted mean and mean residual life.

        `times` adds survival at those times. `tau` ends the restricted mean; by default it is the
        longest time for which every leaf is followed. The 95% limits are unadjusted, unless the
        leaves come from `refit_leaves`. `note` says why a mean residual life is not given.
        """
        return super().summary(times=times, tau=tau)

    def _curves(self, X: Any) -> SurvivalCurves:
        leaves = self.apply(X)
        return self.leaves_.counts.curves(leaves)

    def _estimate_leaves(self, leaf_of_row: Ints, y: Any, sample_weight: Any) -> SurvivalLeaves:
        outcome, weights = training_outcome(y, len(leaf_of_row), sample_weight)
        return survival_leaves(self.tree_, leaf_of_row, outcome, weights)
