"""A small cohort in which the first of three predictors matters, and its layouts in memory."""

import numpy as np
import pytest

import survtree as st
from tests.robustness import adapters

_random = np.random.default_rng(0)
N_ROWS = 120
# Sixty-fourths, which float32 holds exactly.
X = np.round(64 * _random.normal(size=(N_ROWS, 3))) / 64
Y = np.round(64 * (6 + 3 * (X[:, 0] > 0) + _random.normal(size=N_ROWS) / 2)) / 64
EVENT = _random.random(N_ROWS) < 0.8

# Odd data earn survtree's own warnings. NumPy's, of overflow and the like, stay errors.
allows_advice = pytest.mark.filterwarnings("ignore::UserWarning")


def fit(model, X=X, y=Y, event=EVENT, **options):
    if adapters.is_survival(model):
        return model.fit(X, st.surv(time=y, event=event[: len(y)]), **options)
    return adapters.fit(model, X, y, **options)


def answers(name, X=X, y=Y, *, at=None, settings=None, **options):
    model = fit(adapters.make(name, **settings or {}), X, y, **options)
    return adapters.predict(model, X if at is None else at)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"." + values.tobytes(), offset=1).reshape(values.shape)


LAYOUTS = {
    "read-only": read_only,
    "strided": lambda values: np.repeat(values, 2, axis=0)[::2],
    "reversed": lambda values: np.flip(np.flip(values).copy()),
    "by column": np.asfortranarray,
    "unaligned": unaligned,
    "float32": lambda values: values.astype(np.float32),
    "big-endian": lambda values: values.astype(">f8"),
    "objects": lambda values: values.astype(object),
}
