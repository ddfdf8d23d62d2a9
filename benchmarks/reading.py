"""Reading a large CSV file against fitting it: python -m benchmarks.reading [ROWS]."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl

import survtree as st
from benchmarks.measure import seconds, timed
from survtree.cli.arguments import build_parser
from survtree.cli.fit import read_cohort


def write_cohort(path, n_rows):
    X, y = st.datasets.make_cohort(n_rows, random_state=0)
    table = X.astype({f"x{j}": int for j in range(10, 20)})
    pl.from_pandas(table.assign(time=y["time"], status=y["event"].astype(int))).write_csv(path)


def main(n_rows=1_000_000):
    tree = st.NodeResamplingSurvivalTree(random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cohort.csv"
        write_cohort(path, n_rows)
        print(f"{n_rows:,} rows, {path.stat().st_size / 1e6:.0f} MB")
        args = build_parser().parse_args(["fit", str(path), "--time", "time", "--event", "status"])
        print(f"pandas.read_csv alone: {seconds(pd.read_csv, path):.2f} s")
        cohort, reading = timed(read_cohort, args)
    print(f"Reading, with every check of `survtree fit`: {reading:.2f} s")
    print(f"Fitting the default tree: {seconds(tree.fit, cohort.X, cohort.response.y):.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
