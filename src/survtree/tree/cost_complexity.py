"""CART's pruning, for any way to grow a tree and any loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from survtree._job import Job
from survtree._settings import not_negative, one_of
from survtree._typing import Bools, Floats, Ints
from survtree.tree.cross_validation import HeldOutLoss, Trial, leaves_of
from survtree.tree.growth import Plan
from survtree.tree.pruned_model import PrunedMixin
from survtree.tree.pruning import PruningPath, weakest_links
from survtree.tree.structure import Tree

# A kernel with its response bound: it gives the tree's arrays and each row's leaf.
Grow = Callable[[Plan, Job], tuple[dict[str, Any], Ints]]
UnitLoss = Callable[[Ints, Ints], Floats]


@dataclass(frozen=True, eq=False)
class TrainingLoss:
    root: float
    gains: Floats  # By node: what its split takes off the loss.


class Loss(Protocol):
    @property
    def weights(self) -> Floats | None: ...

    def fit(self, tree: Tree, rows: Ints, leaves: Ints) -> tuple[TrainingLoss, UnitLoss]:
        """Estimates every node from these rows. The function gives the loss of (rows, nodes)."""


@dataclass(frozen=True, eq=False)
class SquaredLoss:
    y: Floats
    weights: Floats | None

    def fit(self, tree: Tree, rows: Ints, leaves: Ints) -> tuple[TrainingLoss, UnitLoss]:
        w = np.ones(len(self.y)) if self.weights is None else self.weights
        centred = self.y - self.y[rows[0]]
        weight = tree.node_sums(leaves, w[rows])
        mean = tree.node_sums(leaves, (w * centred)[rows]) / weight

        def loss(units: Ints, nodes: Ints) -> Floats:
            return np.asarray(w[units] * (centred[units] - mean[nodes]) ** 2)

        root = float(loss(rows, np.zeros(1, dtype=int)).sum())
        return TrainingLoss(root, between_squares(tree, weight, mean[:, None])), loss


def between_squares(tree: Tree, weight: Floats, means: Floats) -> Floats:
    """Each split's fall in the sum of squares, from the means (nodes by responses) of its sides."""
    splits = np.flatnonzero(tree.has_split)
    left, right = splits + 1, tree.right[splits]
    gains = np.zeros(len(tree))
    distance = ((means[left] - means[right]) ** 2).sum(axis=1)
    gains[splits] = weight[left] * weight[right] / weight[splits] * distance
    return gains


@dataclass(frozen=True, eq=False)
class Grown:
    """A pruned tree, with each row's leaf in the grown one."""

    tree: Tree
    leaf_of_row: Ints
    path: PruningPath | None = None
    loss: TrainingLoss | None = None


class CostComplexityMixin(PrunedMixin):
    """A subclass's `fit` sets `path_` and `training_loss_` from a `Grown`."""

    pruning: str | None
    standard_errors: float
    training_loss_: TrainingLoss | None

    def _check_cost_complexity(self) -> None:
        one_of("pruning", self.pruning, ("cost-complexity", None))
        not_negative("standard_errors", self.standard_errors)

    def _grow_and_cut(
        self,
        plan: Plan,
        grow: Grow,
        loss: Loss,
        job: Job,
        groups: Ints | None,
        strata: Ints | Bools | None = None,
    ) -> Grown:
        prunes = self.pruning is not None
        arrays, leaf_of_row = grow(plan, job.part(0, self._growth_share(prunes)))
        tree = Tree.grown(arrays)
        training, _ = loss.fit(tree, plan.order, leaf_of_row[plan.order])
        if not prunes:
            return Grown(tree, leaf_of_row, None, training)
        path = self._choose_size(
            PruningPath.of(weakest_links(tree, training.gains), training.gains, training.root),
            plan,
            partial(_run_trial, grow, loss),
            job,
            weights=loss.weights,
            groups=groups,
            strata=strata,
            standard_errors=self.standard_errors,
        )
        return Grown(path.apply(tree), leaf_of_row, path, training)

    def _root_loss(self) -> float:
        return super()._root_loss() if self.training_loss_ is None else self.training_loss_.root

    def _gains(self) -> Floats:
        return super()._gains() if self.training_loss_ is None else self.training_loss_.gains


def _run_trial(grow: Grow, loss: Loss, plan: Plan, held_out: Ints, job: Job) -> Trial:
    arrays, leaf_of_row = grow(plan, job)
    tree = Tree.grown(arrays)
    training, unit_loss = loss.fit(tree, plan.order, leaf_of_row[plan.order])
    leaves = leaves_of(tree, plan, held_out, job)
    return Trial(tree, training.gains, HeldOutLoss.of_units(tree, held_out, leaves, unit_loss))
