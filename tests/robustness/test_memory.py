"""Running out of memory is a MemoryError, and fits leak nothing."""

import ctypes
import gc
import sys
from unittest.mock import patch

import numpy as np
import pytest

import survtree as st
from tests.estimators import fitted
from tests.robustness.adapters import NAMES, make, predict
from tests.robustness.cohort import X, allows_advice, fit
from tests.scripts import LIMIT_MEMORY, on_linux, run_script

pytestmark = [allows_advice, on_linux]

SQUEEZE = """
import survtree as st

X, y = st.datasets.make_cohort(30_000, random_state=0)
models = [
    st.NodeResamplingSurvivalTree(max_depth=1, n_replicates=16, n_jobs=2, random_state=0),
    st.SurvivalTree(max_depth=3, pruning=None, n_jobs=2),
    st.ConditionalSurvivalTree(max_depth=2, n_jobs=2),
    st.RandomSurvivalForest(n_estimators=2, max_depth=3, n_jobs=2, random_state=0),
]
for model in models:
    model.fit(X[:200], y[:200])
failures = 0
for model in models:
    for megabytes in range(1, 1000):
        limit_memory(megabytes)
        try:
            model.fit(X, y)
            break
        except MemoryError:
            failures += 1
        finally:
            limit_memory(None)
    assert (model.predict(X[:200]) == model.fit(X, y).predict(X[:200])).all()
print(failures)
"""


def test_a_fit_without_enough_memory_raises_and_can_be_repeated(monkeypatch):
    # Freed memory goes back to the system, so that each fit has to ask for its own.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    assert int(run_script(LIMIT_MEMORY, SQUEEZE)) >= 8


class MallocInfo(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]


def in_use():
    """Bytes from malloc, and Python's small objects."""
    report = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("needs glibc 2.33")
    report.restype = MallocInfo
    gc.collect()
    info = report()
    return info.field4 + info.field7, sys.getallocatedblocks()  # Mapped, and in the heaps.


def test_a_thousand_fits_leak_nothing():
    def fit_all(rounds):
        for name in rounds * NAMES:
            predict(fit(make(name, n_bootstrap=0, n_estimators=2, max_depth=2)), X)

    fit_all(3)
    references, (n_bytes, n_objects) = sys.getrefcount(X), in_use()
    fit_all(1000 // len(NAMES) + 1)
    later_bytes, later_objects = in_use()
    assert later_bytes - n_bytes < 64_000
    assert later_objects - n_objects < 1_000
    assert sys.getrefcount(X) == references


def test_curves_that_borrow_are_not_all_kept(monkeypatch):
    monkeypatch.setattr("survtree.curves.cache._KEPT_STEPS", 50_000)
    # Early leaves have no event, so their medians lie far out on their parents' hazard.
    row = np.arange(5000.0)
    y = st.surv(time=row + 1, event=row >= 200)
    model = st.CustomSurvivalTree(rule=lambda node: st.Cut(0, node.depth + 0.5), max_depth=200)
    curves = model.fit(row[:, None], y).predict_survival_function(row[:200, None])
    before = in_use()[0]
    assert (curves.median() > 200).all()
    assert in_use()[0] - before < 4_000_000  # All 200 would take 30 MB.


def test_a_model_file_too_large_for_memory_is_not_called_damaged(tmp_path):
    st.save(fitted("SurvivalTree"), tmp_path / "model")
    with patch("numpy.lib.format.read_array", side_effect=MemoryError), pytest.raises(MemoryError):
        st.load(tmp_path / "model")


def test_a_chain_of_labels_is_worded_in_little_memory():
    script = """
    import pandas as pd, survtree as st

    X = pd.DataFrame({"site": [f"s{code}" for code in range(2001)]})
    model = st.CustomRegressor(rule=lambda node: st.Cut(0, node.column(0).min()))
    model.fit(X, range(2001)).predict(X)
    st.export_text(model.prune(2))
    limit_memory(80)  # Sets of each node's remaining labels would take 150 MB.
    print(model.get_depth(), st.export_text(model).count("rule: site = "))
    """
    assert run_script(LIMIT_MEMORY, script) == "2000 2001"
