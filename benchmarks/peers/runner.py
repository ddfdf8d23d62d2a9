"""Runs one case in a new process, under limits of time and memory.

The process gets a folder with the data as raw doubles (matrices column by column) and the case's
source. It prints "ready" before the first fit, repeats a quick fit for up to a second, and writes
`result` (least seconds, peak MB, MB added by the fit, leaves) and `risk`.
"""

import os
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import survtree as st

HERE = Path(__file__).parent
NOT_INSTALLED = 3
FIGURES = ("seconds", "peak_mb", "fit_mb", "leaves")


@dataclass(frozen=True)
class Limits:
    seconds: float
    gigabytes: float

    def restrict_memory(self):
        size = int(self.gigabytes * 2**30)
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


@dataclass(frozen=True)
class Workload:
    folder: Path
    n_columns: int
    y_new: np.ndarray

    @classmethod
    def write(cls, folder, X, y, X_new, y_new):
        for name, values in {
            "X": X,
            "X_new": X_new,
            "time": y["time"],
            "event": y["event"],
        }.items():
            np.ascontiguousarray(values.T, dtype=float).tofile(Path(folder, name))
        return cls(Path(folder), X.shape[1], y_new)


def run_case(case, threads, workload, limits):
    """The figures of one case, or a `note` that says why there are none."""
    folder = workload.folder
    for name in ("fit", "leaves", "risk"):
        (folder / f"{name}.txt").write_text(getattr(case, name))
    if case.language == "R" and not shutil.which("Rscript"):
        return {"note": "not installed"}
    worker = (
        ["Rscript", HERE / "worker.R"]
        if case.language == "R"
        else [sys.executable, "-m", "benchmarks.peers.worker"]
    )
    command = [*worker, folder, case.package, str(workload.n_columns), str(threads)]
    if note := _run(command, folder / "errors", threads, limits):
        return {"note": note}
    figures = dict(zip(FIGURES, np.fromfile(folder / "result"), strict=True))
    if case.risk:
        figures["concordance"] = st.concordance_index(workload.y_new, np.fromfile(folder / "risk"))
    return figures | {"note": ""}


def _run(command, errors, threads, limits):
    with (
        errors.open("w") as log,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=limits.restrict_memory,
        ) as process,
    ):
        try:
            for line in process.stdout:
                if line.strip() == b"ready":
                    break
            process.communicate(timeout=limits.seconds)
        except subprocess.TimeoutExpired:
            return f"over {limits.seconds:g} s"
        finally:
            process.kill()
    if process.returncode in (0, NOT_INSTALLED):
        return "not installed" if process.returncode else ""
    message = " ".join(errors.read_text(errors="replace").split())
    if any(sign in message for sign in ("MemoryError", "bad_alloc", "llocate")):
        return f"over {limits.gigabytes:g} GB"
    return f"failed with status {process.returncode}: {message[-100:]}"
