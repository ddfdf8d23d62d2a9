"""Fits one Python case. worker.R is its twin, and runner.py describes what they read and write."""

import importlib
import sys
from pathlib import Path

import numpy as np

from benchmarks.measure import megabytes, timed


def main(folder, package, n_columns, threads):
    fit, leaves, risk = (Path(folder, f"{n}.txt").read_text() for n in ("fit", "leaves", "risk"))
    top = package.partition(".")[0]
    names = {top: sys.modules[top], "threads": int(threads)}
    for name in ("X", "X_new"):
        names[name] = np.fromfile(Path(folder, name)).reshape(int(n_columns), -1).T
    time, event = np.fromfile(Path(folder, "time")), np.fromfile(Path(folder, "event")) == 1
    y = np.empty(len(time), dtype=[("event", bool), ("time", float)])
    y["event"], y["time"] = event, time
    names |= {"time": time, "event": event, "y": y}
    # Looking up the estimator loads its modules, which is no part of a fit.
    eval(fit.partition("(")[0], names)

    before = megabytes("VmRSS")
    print("ready", flush=True)
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 1:
        names["model"], elapsed = timed(eval, fit, names)
        seconds.append(elapsed)
        if len(seconds) == 1:
            peak = megabytes("VmHWM")
    np.asarray(eval(risk or "[]", names), dtype=float).tofile(Path(folder, "risk"))
    result = [min(seconds), peak, peak - before, eval(leaves, names) if leaves else np.nan]
    np.array(result, dtype=float).tofile(Path(folder, "result"))


if __name__ == "__main__":
    try:
        importlib.import_module(sys.argv[2])
    except ImportError:
        sys.exit(3)
    main(*sys.argv[1:])
