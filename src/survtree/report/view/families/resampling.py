"""The evidence of node re-sampling: relative importance, and the out-of-bag test of relevance."""

from typing import Any

import numpy as np

from survtree.report.view.evidence import Evidence, Measure, node_evidence
from survtree.tree.resampling.base import ResamplingTree


@node_evidence.register(ResamplingTree)
def _resampling_evidence(model: ResamplingTree[Any], node: int) -> Evidence | None:
    if node not in model.diagnostics_.examined:
        return None
    report = model.node_report(node)
    table = dict(zip(report.predictors, report.predictors.to_numpy(float).T, strict=True))
    tried = np.flatnonzero(~np.isnan(table["oob_statistic"]))
    if len(tried) == 0:
        return None
    importance = Measure(
        "importance",
        "Relative importance (median, 5–95%)",
        table["importance"][tried],
        table["importance_low"][tried],
        table["importance_high"][tried],
    )
    out_of_bag = Measure(
        "oob_statistic",
        "Mean out-of-bag statistic",
        table["oob_statistic"][tried],
        threshold=report.relevance_threshold,
        own_thresholds=table["threshold"][tried],
    )
    return Evidence(
        tuple(tried.tolist()),
        (importance, out_of_bag),
        report.relevant,
        "relevant" if report.relevant else "not relevant",
        _verdict(model, node, report.relevant),
        report.cut_points,
        tuple(map(model.schema_.names.index, report.surrogates)),
    )


def _verdict(model: ResamplingTree[Any], node: int, relevant: bool) -> str:
    if relevant:
        return (
            "Relevant: a predictor's cut holds up on the rows that each re-sample left out. "
            "That, and not the p-value, is what keeps a split."
        )
    failed = "Not relevant: no predictor's cut holds up on the rows that the re-samples left out"
    if model.diagnostics_.relevant[node : model.tree_.end[node]].any():
        return f"{failed}. The fit keeps this split because one below it is relevant."
    if model.tree_.has_split[node]:
        return f"{failed}. The fit prunes such a split, whatever its p-value."
    return f"{failed}."
