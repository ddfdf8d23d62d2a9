"""The three forests on one cohort, for the tests of files and of clusters."""

import numpy as np

import survtree as st
from tests.forest.definitions import mixed_cohort

X, Y = mixed_cohort(300)
RESPONSES = {
    st.RandomSurvivalForest: Y,
    st.RandomForestRegressor: Y["time"],
    st.RandomForestClassifier: np.where(Y["time"] > 5, "late", "early"),
}


def fitted(forest_class=st.RandomSurvivalForest, **settings):
    forest = forest_class(**{"n_estimators": 30, "random_state": 0, **settings})
    return forest.fit(X, RESPONSES[forest_class], groups=np.arange(len(X)) // 2)


def outputs(forest):
    if isinstance(forest, st.RandomSurvivalForest):
        return np.append(forest.predict(X), forest.predict_survival_function(X)([2, 20]))
    return getattr(forest, "predict_proba", forest.predict)(X)
