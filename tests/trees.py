"""Questions that tests and benchmarks ask of a fitted tree."""


def used_predictors(model):
    return {model.schema_.names[j] for j in model.tree_.feature[model.tree_.splits]}


def rows_under(tree, node, leaves):
    """A mask of the rows, given by their leaves, that pass through a node."""
    return (node <= leaves) & (leaves < tree.end[node])


def same_partition(ours, theirs):
    return len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
