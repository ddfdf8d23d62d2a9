"""The nodes of a classification tree, as the shares of their classes."""

import numpy as np

from survtree.report.view.panels import Chart, LeafView, Prediction, Shares, ViewSettings, leaf_view
from survtree.tree.leaves.classes import ClassLeaves
from survtree.tree.structure import Tree

_MOST_LISTED = 8


@leaf_view.register
def class_view(leaves: ClassLeaves, tree: Tree, settings: ViewSettings) -> LeafView:
    labels = tuple(map(str, leaves.classes))
    # After the prediction come three columns for each class: its share and the two limits.
    table = leaves.summary(np.arange(len(tree))).iloc[:, 1:]
    figures = table.to_numpy(float).reshape(len(tree), len(labels), 3)

    def panel(node: int) -> Shares | None:
        caption = f"most common: {labels[leaves.commonest[node]]}"
        return Shares(leaves.shares[node], caption) if leaves.weight[node] else None

    def facts(node: int) -> dict[str, str]:
        listed = np.argsort(-leaves.shares[node], kind="stable")[:_MOST_LISTED]
        return {
            labels[code]: "{:.1%} ({:.1%} to {:.1%})".format(*figures[node, code])
            for code in np.sort(listed)
        }

    return LeafView(
        (Chart("shares", "Class shares", panel, "Share of each class", labels=labels),),
        facts,
        Prediction("Predicted class", leaves.commonest.item, labels),
        ("Brackets are 95% limits of a class's share.",),
    )
