"""Small outcomes for the tests of curves."""

import numpy as np

import survtree as st


def parse(text):
    """From the notation "2 4+ 6", in which 4+ is censored at 4."""
    words = text.split()
    return st.surv(time=[float(w.rstrip("+")) for w in words], event=["+" not in w for w in words])


def messy(seed, n_rows, *, delayed):
    """Many ties, times of 0, and with `delayed` thin and empty risk sets."""
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 12, n_rows) if delayed else None
    time = rng.integers(0, 14, n_rows) + (entry + 1 if delayed else 0)
    return st.surv(time=time, event=rng.random(n_rows) < 0.6, entry=entry)


def ended_early(life, end, rng):
    """A study that stops at `end`, with some drop-out before."""
    seen = np.minimum(rng.uniform(0, 7 * end, len(life)), end)
    return st.surv(time=np.minimum(life, seen), event=life <= seen)


def gamma_study(seed, n_rows=300):
    """The mean is 6, and 30% outlive the study."""
    rng = np.random.default_rng(seed)
    return ended_early(rng.gamma(2, 3, n_rows), 7.3, rng)
