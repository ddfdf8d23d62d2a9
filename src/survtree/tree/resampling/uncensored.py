"""Node re-sampling for a numeric or a class response."""

from typing import Any

from survtree.data.predictors import learn_schema
from survtree.data.responses import class_response, numeric_response
from survtree.tree.leaves.classes import ClassLeaves
from survtree.tree.leaves.numeric import NumericLeaves
from survtree.tree.models import ClassTreeModel, NumericTreeModel
from survtree.tree.resampling.base import ResamplingTree


class NodeResamplingRegressor(NumericTreeModel, ResamplingTree[NumericLeaves]):
    """A regression tree whose splits must hold up on rows that did not choose them.

    The settings are those of `NodeResamplingSurvivalTree`. While a node chooses its split, its few
    most extreme responses are pulled in; the leaves' means use the values as they are.

    >>> import numpy as np
    >>> x = np.arange(100.0).reshape(-1, 1)
    >>> tree = NodeResamplingRegressor(random_state=0).fit(x, 5.0 * (x[:, 0] >= 60))
    >>> tree.predict([[10], [90]]).tolist()
    [0.0, 5.0]
    """

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> "NodeResamplingRegressor":
        """Grows and prunes the tree. Rows with the same value in `groups` are drawn together."""
        schema, matrix = learn_schema(X, self.categorical_features)
        response = numeric_response(y, len(matrix))
        tree, leaf_of_row, diagnostics = self._grow(schema, matrix, response, groups)
        self.leaves_ = NumericLeaves.from_rows(tree, leaf_of_row, response, None)
        self.schema_, self.tree_, self.diagnostics_ = schema, tree, diagnostics
        return self


class NodeResamplingClassifier(ClassTreeModel, ResamplingTree[ClassLeaves]):
    """A classification tree whose splits must hold up on rows that did not choose them.

    The settings are those of `NodeResamplingSurvivalTree`. With more than two classes each is
    tried against the rest, so time grows with their number.

    >>> import numpy as np
    >>> x = np.arange(100.0).reshape(-1, 1)
    >>> tree = NodeResamplingClassifier(random_state=0).fit(x, np.where(x[:, 0] < 60, "a", "b"))
    >>> tree.predict([[10], [90]]).tolist()
    ['a', 'b']
    """

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> "NodeResamplingClassifier":
        """Grows and prunes the tree. Rows with the same value in `groups` are drawn together."""
        schema, matrix = learn_schema(X, self.categorical_features)
        codes, classes = class_response(y, len(matrix))
        tree, leaf_of_row, diagnostics = self._grow(schema, matrix, codes, groups)
        self.leaves_ = ClassLeaves.from_rows(tree, leaf_of_row, codes, classes, None)
        self.schema_, self.tree_, self.diagnostics_ = schema, tree, diagnostics
        return self
