"""What each predictor is, and the matrix of numbers that the models see."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np

from survtree._text import counted, listing
from survtree._typing import Floats, Ints
from survtree.data.labels import check_labels, is_number, label_order, labels_of
from survtree.data.tables import Levels, Table, as_levels, as_table
from survtree.data.values import (
    EXACT_INTEGERS,
    Values,
    is_missing,
    require_finite,
    to_days,
    to_floats,
)

Kind: TypeAlias = Literal["number", "date", "category", "ordered"]

UNSEEN = -1.0
_PLURALS = {"number": "numbers", "date": "dates", "category": "labels", "ordered": "labels"}
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Column:
    """One predictor. `has_missing` says whether it had missing values in training."""

    name: str
    kind: Kind
    labels: tuple[str, ...] = ()
    has_missing: bool = False

    def __post_init__(self) -> None:
        if self.kind not in _PLURALS:
            raise ValueError(f"column {self.name!r} is of the unknown kind {self.kind!r}")

    def describe(self, threshold: float) -> str:
        """The text after "<=" in a rule: a short number, a date, or the last label to go left."""
        if self.labels:
            return self.labels[int(min(max(threshold, 0), len(self.labels) - 1))]
        if self.kind == "date" and math.isfinite(threshold):
            return _describe_date(threshold)
        return _describe_number(threshold)

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}


@dataclass(frozen=True)
class Schema:
    """The predictors of a model. `named` says that they came from a table with column names."""

    columns: tuple[Column, ...]
    named: bool

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def encode(self, X: Any, *, warn: bool = True) -> Floats:
        """New rows in the training data's codes. Warns once of unseen labels and new gaps."""
        table = as_table(X)
        positions = self._positions(table)
        unseen: dict[int, str] = {}
        all_numbers = all(column.kind == "number" for column in self.columns)
        if all_numbers and table.numbers is not None and positions == [*range(table.shape[1])]:
            matrix = table.numbers.astype(np.float64, copy=False)
        else:
            matrix = np.empty((table.shape[0], len(positions)), order="F")
            for j, (column, position) in enumerate(zip(self.columns, positions, strict=True)):
                unseen[j] = _encode_column(column, table.column(position), matrix[:, j])
        notes = [note for note in unseen.values() if note]
        for j, count in enumerate(_count_missing(matrix, self.names)):
            column = self.columns[j]
            if count and column.kind == "ordered":
                count = np.count_nonzero(as_levels(table.column(positions[j])).codes < 0)
            if count and not column.has_missing:
                notes.append(f"{column.name!r} is missing in {counted(count, 'row')}")
        if notes and warn:
            warnings.warn(f"Not seen in training: {'; '.join(notes)}.", stacklevel=4)
        return matrix

    def _positions(self, table: Table) -> list[int]:
        if self.named and table.names is not None:
            return table.positions(self.names)
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {table.shape[1]} features, but model is expecting "
                f"{len(self.columns)} features as input"
            )
        return list(range(len(self.columns)))


def learn_schema(X: Any, categorical_features: Any = None) -> tuple[Schema, Floats]:
    """The kinds and labels of the columns of `X`, and `X` in those codes.

    The matrix may be the caller's own array: never write to it.
    """
    table = as_table(X)
    names = list(table.names or (f"x{j}" for j in range(table.shape[1])))
    if table.names is not None:
        table.positions(names)
    chosen = chosen_columns(categorical_features, names)
    columns = [Column(name, "number") for name in names]
    if table.numbers is not None and not chosen:
        matrix = table.numbers.astype(np.float64, copy=False)
    else:
        matrix = np.empty(table.shape, order="F")
        for j, name in enumerate(names):
            columns[j] = _learn_column(name, table.column(j), j in chosen, matrix[:, j])
    learned = tuple(
        Column(column.name, column.kind, column.labels, has_missing=bool(count))
        for column, count in zip(columns, _count_missing(matrix, names), strict=True)
    )
    return Schema(learned, named=table.names is not None), matrix


def chosen_columns(
    choice: Any, names: list[str], setting: str = "categorical_features"
) -> set[int]:
    """The positions that names, positions or a mask pick."""
    if choice is None:
        return set()
    items = [choice] if np.isscalar(choice) else list(choice)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"{setting} has {len(items)} flags for {len(names)} columns")
        return {j for j, flag in enumerate(items) if flag}
    chosen = set()
    for item in items:
        if isinstance(item, Integral) and -len(names) <= int(item) < len(names):
            chosen.add(int(item) % len(names))
        elif str(item) in names:
            chosen.add(names.index(str(item)))
        else:
            raise ValueError(
                f"{setting} has {item!r}, which is not a column of X: {listing(names)}"
            )
    return chosen


def _kind_of(raw: Values | Levels) -> Kind:
    if isinstance(raw, Levels):
        return "ordered" if raw.ordered else "category"
    if raw.dtype.kind == "M":
        return "date"
    if raw.dtype.kind in "iufcm":
        return "number"
    # Whole numbers too large for an array stay objects.
    is_whole = raw.dtype == object and all(
        isinstance(value, Integral) and not isinstance(value, bool)
        for value in raw[~is_missing(raw)]
    )
    return "number" if is_whole else "category"


def _learn_column(name: str, raw: Values | Levels, as_category: bool, out: Floats) -> Column:
    kind = _kind_of(raw)
    if kind in ("number", "date") and not as_category and not isinstance(raw, Levels):
        _write_numbers(name, raw, out)
        _require_distinct(name, raw, out)
        return Column(name, kind)
    levels = _levels(name, raw)
    labels = labels_of(levels.values, name)
    if kind == "ordered":
        column = Column(name, kind, tuple(dict.fromkeys(labels)))
    else:
        if not (as_category or levels.declared):
            check_labels(levels.values, name)
        used = np.flatnonzero(_level_counts(levels))
        column = Column(name, "category", tuple(sorted({labels[i] for i in used}, key=label_order)))
    _write_codes(column, levels, labels, out)
    return column


def _encode_column(column: Column, raw: Values | Levels, out: Floats) -> str:
    """Fills `out`. Returns a note on the labels that training did not have, if there are any."""
    kind = _kind_of(raw)
    if kind == column.kind and kind in ("number", "date") and not isinstance(raw, Levels):
        _write_numbers(column.name, raw, out)
        return ""
    levels = _levels(column.name, raw)
    # A column with nothing in it has whatever type its library gave it.
    if (levels.codes >= 0).any() and not _can_hold(column, kind):
        raise ValueError(
            f"column {column.name!r} held {_PLURALS[column.kind]} in training, but now holds "
            f"{_PLURALS[kind]} ({listing(levels.values)}): convert it"
        )
    labels = labels_of(levels.values, column.name)
    _write_codes(column, levels, labels, out)
    counts = _level_counts(levels)
    new = [i for i in np.flatnonzero(counts) if labels[i] not in column.code_of]
    if not new:
        return ""
    found = listing([labels[i] for i in new])
    return f"{column.name!r} has unseen labels in {counted(counts[new].sum(), 'row')} ({found})"


def _can_hold(column: Column, kind: Kind) -> bool:
    if column.kind in ("number", "date"):
        return False
    if kind == "number" and column.labels:
        return any(map(is_number, column.labels))
    if kind == "date" and column.labels:
        return all(label[:4].isdigit() and label[4:5] == "-" for label in column.labels)
    return True


def _levels(name: str, raw: Values | Levels) -> Levels:
    try:
        return as_levels(raw)
    except TypeError as error:
        raise TypeError(
            f"column {name!r}: each value in the argument must be a string, a number, a bool "
            f"or a date ({error})"
        ) from None


def _level_counts(levels: Levels) -> Ints:
    return np.bincount(levels.codes.astype(np.intp) + 1, minlength=len(levels.values) + 1)[1:]


def _write_numbers(name: str, raw: Values, out: Floats) -> None:
    if raw.dtype.kind in "iuf":
        out[:] = raw
    else:
        out[:] = to_days(raw) if raw.dtype.kind == "M" else to_floats(raw, f"column {name!r}")


def _write_codes(column: Column, levels: Levels, labels: list[str], out: Floats) -> None:
    unseen = UNSEEN if column.kind == "category" else np.nan
    codes = np.array([*(column.code_of.get(label, unseen) for label in labels), np.nan])
    out[:] = codes[levels.codes]


def _require_distinct(name: str, raw: Values, numbers: Floats) -> None:
    """Whole numbers that differ must still differ as float64."""
    if raw.dtype.kind not in "iuO" or not (np.abs(numbers) >= EXACT_INTEGERS).any():
        return
    present = ~np.isnan(numbers)
    if len(np.unique(numbers[present])) < len(np.unique(raw[present])):
        raise ValueError(
            f"column {name!r} has whole numbers beyond 2**53 that float64 cannot tell apart: "
            "subtract an offset, or name it in categorical_features"
        )


def _count_missing(matrix: Floats, names: list[str]) -> Ints:
    """Missing values in each column, in one pass with no large temporary. Refuses infinities."""
    n_rows, n_columns = matrix.shape
    counts = np.zeros(n_columns, dtype=np.int64)
    by_column = abs(matrix.strides[0]) < abs(matrix.strides[1])
    height = min(n_rows, _BLOCK_CELLS) if by_column else max(1, _BLOCK_CELLS // n_columns)
    width = max(1, _BLOCK_CELLS // height)
    for left in range(0, n_columns, width):
        for top in range(0, n_rows, height):
            block = matrix[top : top + height, left : left + width]
            if np.isfinite(block).all():
                continue
            if np.isinf(block).any():
                j = left + int(np.isinf(block).any(axis=0).argmax())
                require_finite(matrix[:, j], f"column {names[j]!r}")
            counts[left : left + width] += np.isnan(block).sum(axis=0)
    return counts


def _describe_number(threshold: float) -> str:
    # Halfway between two recorded values is a short decimal, and is printed in full.
    short = f"{threshold:.12g}"
    if abs(threshold) < 1e12 and math.isclose(float(short), threshold, rel_tol=4e-16):
        return short
    if 1e4 <= abs(threshold) < 1e16:
        return f"{threshold:.2f}".rstrip("0").rstrip(".")
    return f"{threshold:.6g}"


def _describe_date(days: float) -> str:
    if float(2 * days).is_integer():  # Halfway between two whole days.
        return str(np.datetime64(math.floor(days), "D"))
    return str(np.datetime64(math.floor(days * 86_400 + 1e-3), "s")).replace("T", " ")
