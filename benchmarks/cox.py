"""CoxModel beside R's coxph and lifelines: python -m benchmarks.cox

Each is timed from a table in memory to coefficients with standard errors, with Efron's ties.
A peer that is not installed is left out.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import survtree as st
from benchmarks.measure import timed

# Each peer reads the cohort from a file of doubles, and prints its seconds and its coefficients.
COXPH = """
library(survival)
path <- commandArgs(TRUE)[1]
table <- as.data.frame(matrix(readBin(path, "double", file.size(path) / 8), ncol = 22))
seconds <- system.time(fit <- coxph(Surv(V21, V22) ~ ., table))[["elapsed"]]
cat(seconds, format(coef(fit), digits = 15))
"""
LIFELINES = """
import sys, time, lifelines, numpy, pandas
table = pandas.DataFrame(numpy.fromfile(sys.argv[1]).reshape(22, -1).T).add_prefix("x")
began = time.perf_counter()
fit = lifelines.CoxPHFitter().fit(table, "x20", "x21")
print(time.perf_counter() - began, *fit.params_)
"""


def run_peer(name, command, ours, coef, limit):
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=limit, check=True)
    except subprocess.TimeoutExpired:
        print(f"{name:<10} stopped after {limit} s, start-up included")
    except subprocess.CalledProcessError as error:
        print(f"{name:<10} failed: {error.stderr.strip().splitlines()[-1]}")
    else:
        seconds, *theirs = map(float, done.stdout.split())
        gap = np.abs(coef - theirs).max()
        print(
            f"{name:<10}{seconds:7.2f} s, {seconds / ours:.1f} times; coefficients within {gap:.0e}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--days", action="store_true", help="round the times, which ties them")
    parser.add_argument("--lifelines-python", default=sys.executable)
    parser.add_argument("--limit", type=int, default=120, help="seconds for each peer")
    options = parser.parse_args()

    X, y = st.datasets.make_cohort(options.rows, days=options.days, random_state=0)
    model, ours = timed(st.CoxModel().fit, X, y)
    print(f"{'survtree':<10}{ours:7.2f} s, {model.n_iter_} steps", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cohort")
        np.vstack([X.to_numpy().T, y["time"], y["event"]]).tofile(path)
        peers = {
            "coxph": ["Rscript", "-e", COXPH.strip().replace("\n", ";"), path],
            "lifelines": [options.lifelines_python, "-c", LIFELINES, path],
        }
        for name, command in peers.items():
            if shutil.which(command[0]):
                run_peer(name, command, ours, model.coef_, options.limit)


if __name__ == "__main__":
    main()
