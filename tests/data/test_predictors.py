import datetime as dt
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from survtree.data.encoding import Column
from survtree.data.predictors import Schema, learn_schema

NAN = np.nan
COLUMNS = (
    Column("age", "number", (), True),
    Column("site", "category", ("colon", "lung"), True),
    Column("smoker", "category", ("False", "True"), True),
    Column("seen", "date", (), True),
    Column("stage", "ordered", ("low", "mid", "high"), True),
    Column("arm", "category", ("a", "b"), True),
    Column("wait", "number", (), True),
)
MATRIX = [[61, 1, 1, 1, 2, 1, 1.5], [NAN] * 7, [47, 0, 0, 365, 0, 0, 2]]


def mixed_table():
    return pd.DataFrame(
        {
            "age": pd.array([61, None, 47], dtype="Int64"),
            "site": ["lung", None, "colon"],
            "smoker": pd.array([True, None, False], dtype="boolean"),
            "seen": pd.to_datetime(["1970-01-02", None, "1971-01-01"]),
            "stage": pd.Categorical(["high", None, "low"], ["low", "mid", "high"], ordered=True),
            "arm": pd.Categorical(["b", None, "a"], ["unused", "b", "a"]),
            "wait": pd.to_timedelta([36, None, 48], unit="h"),
        }
    )


def as_polars(table):
    stage = pl.Series(["high", None, "low"], dtype=pl.Enum(["low", "mid", "high"]))
    return pl.from_pandas(table).with_columns(stage=stage)


LIBRARIES = {
    "pandas": lambda table: table,
    "polars": as_polars,
    "arrow": pa.Table.from_pandas,
    "arrow batch": pa.RecordBatch.from_pandas,
    "arrow in pandas": lambda t: pa.Table.from_pandas(t).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda table: table.astype(dict.fromkeys(["age", "smoker", "seen", "wait"], object)),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_codes(library):
    table = LIBRARIES[library](mixed_table())
    schema, matrix = learn_schema(table)
    assert schema == Schema(COLUMNS, named=True)
    assert_array_equal(matrix, MATRIX)
    assert_array_equal(schema.encode(table), MATRIX)


def test_columns_are_matched_by_name_and_labels_by_text():
    schema, _ = learn_schema(mixed_table())
    other = mixed_table().iloc[:, ::-1].assign(extra=[{}, {}, {}])
    other["arm"] = pd.Categorical(["b", None, "a"], ["a", "b"])
    other["stage"] = ["high", None, "low"]
    assert_array_equal(schema.encode(other), MATRIX)
    assert_array_equal(schema.encode(other[:1]), MATRIX[:1])
    assert_array_equal(schema.encode(mixed_table().to_numpy()), MATRIX)
    with pytest.raises(ValueError, match=r"lacks columns .* 'site'"):
        schema.encode(other.drop(columns="site"))


@pytest.mark.parametrize("names", [["a", "b"], [0, 1], [("a", 1), ("a", 2)]])
def test_float_tables_are_matched_by_name_too(names):
    table = pd.DataFrame([[1.0, 2.0]], columns=names)
    assert_array_equal(learn_schema(table)[0].encode(table.iloc[:, ::-1]), [[1, 2]])


@pytest.mark.parametrize("empty", [None, NAN, pd.NA, pd.NaT])
def test_a_column_with_nothing_in_it_fits_any_kind(empty):
    schema, _ = learn_schema(mixed_table())
    assert np.isnan(schema.encode(pd.DataFrame({name: [empty] for name in schema.names}))).all()
    assert np.isnan(schema.encode(pl.DataFrame({name: [None] for name in schema.names}))).all()


@pytest.mark.parametrize(
    ("name", "values"),
    [("age", ["61", "5", "4"]), ("site", [0, 1, 1]), ("seen", [1, 2, 3]), ("stage", [0, 1, 2])],
)
def test_a_changed_kind_is_an_error(name, values):
    schema, _ = learn_schema(mixed_table())
    with pytest.raises(ValueError, match=f"column '{name}' held .* in training"):
        schema.encode(mixed_table().assign(**{name: values}))


def test_unseen_labels_and_new_gaps_get_one_warning():
    schema, _ = learn_schema(mixed_table().dropna())
    new = mixed_table().dropna().assign(site="skin", stage=["top", "mid"], age=[NAN, 3])
    with pytest.warns(UserWarning, match="Not seen in training") as caught:
        matrix = schema.encode(new)
    assert [str(warning.message) for warning in caught] == [
        "Not seen in training: 'site' has unseen labels in 2 rows ('skin'); "
        "'stage' has unseen labels in 1 row ('top'); 'age' is missing in 1 row."
    ]
    assert_array_equal(matrix[:, [1, 4]], [[-1, NAN], [-1, 1]])


@pytest.mark.parametrize("choice", ["b", ["b"], [1], [-1], [False, True], np.array([1])])
def test_categorical_features(choice):
    schema, matrix = learn_schema({"a": [1, 2, 3], "b": [10, 2, 10]}, choice)
    assert schema.columns == (Column("a", "number"), Column("b", "category", ("2", "10")))
    assert_array_equal(matrix[:, 1], [1, 0, 1])
    for same in ([10.0, 2.0], ["10", "2"], [Decimal(10), 2]):
        assert_array_equal(schema.encode({"a": [0, 0], "b": same})[:, 1], [1, 0])


@pytest.mark.parametrize("choice", [["c"], [2], [True]])
def test_bad_categorical_features(choice):
    with pytest.raises(ValueError, match="categorical_features has"):
        learn_schema({"a": [1], "b": [1]}, choice)


def test_lists_object_arrays_and_masks():
    rows = [[1.5, "a", dt.date(1970, 1, 3)], [None, "b", None], [2, NAN, dt.date(1970, 1, 1)]]
    for X in (rows, np.array(rows, dtype=object)):
        schema, matrix = learn_schema(X)
        assert [column.kind for column in schema.columns] == ["number", "category", "date"]
        assert (schema.names, schema.named) == (["x0", "x1", "x2"], False)
        assert_array_equal(matrix, [[1.5, 0, 2], [NAN, 1, NAN], [2, NAN, 0]])
    assert_array_equal(learn_schema(np.ma.masked_equal([[1, -9]], -9))[1], [[1, NAN]])


def test_mixed_labels_are_one_category():
    schema, matrix = learn_schema({"stage": [1, "2b", "1", 3.0]})
    assert schema.columns[0].labels == ("1", "3", "2b")
    assert_array_equal(matrix[:, 0], [0, 2, 0, 1])


@pytest.mark.parametrize(
    "values",
    [[1.5, 2.5, "n/a"], [*range(30), "?"], [f"{i}.5" for i in range(30)] + ["<0.1"]],
)
def test_measurements_never_become_a_category_by_accident(values):
    with pytest.raises(
        ValueError, match=f"column 'a' mixes numbers with '{values[-1][0]}".replace("?", r"\?")
    ):
        learn_schema({"a": values})
    assert learn_schema({"a": values}, ["a"])[0].columns[0].kind == "category"


def test_whole_numbers_as_text_are_labels():
    assert len(learn_schema({"zip": [f"{i:05}" for i in range(300)]})[0].columns[0].labels) == 300


def test_an_instant_is_one_number_in_every_zone_and_unit():
    utc = pd.Series(pd.to_datetime(["2020-06-01 10:20:31", "1901-01-01 00:00:01"], utc=True))
    schema, matrix = learn_schema({"t": utc})
    tokyo = pd.DataFrame({"t": utc.dt.tz_convert("Asia/Tokyo")})
    tables = [tokyo, tokyo.astype(object), pl.from_pandas(tokyo), pa.Table.from_pandas(tokyo)]
    for table in [*tables, *({"t": utc.dt.as_unit(unit)} for unit in ("s", "ns"))]:
        assert_array_equal(schema.encode(table), matrix)


@pytest.mark.parametrize("gap", [[], [None]])
@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_huge_whole_numbers_are_not_merged(gap, library):
    table = LIBRARIES[library] if library != "polars" else pl.from_pandas
    X = table(pd.DataFrame({"code": pd.array([2**60, 2**60 + 1, *gap], dtype="Int64")}))
    with pytest.raises(ValueError, match="cannot tell apart"):
        learn_schema(X)
    assert learn_schema(X, "code")[0].columns[0].labels == (str(2**60), str(2**60 + 1))


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([[1, 2], [3, np.inf]], ValueError, r"column 'x1' is infinite in 1 row \(row 1, inf\)"),
        ([1, 2], ValueError, "Reshape your data"),
        ([[1, 2], [3]], ValueError, "differ in length"),
        (np.empty((0, 2)), ValueError, "0 sample"),
        (np.empty((2, 0)), ValueError, "0 feature"),
        (np.ones((2, 2), complex), ValueError, "Complex data not supported"),
        (sparse.eye(2), TypeError, "sparse"),
        (sparse.dok_array((2, 2)), TypeError, "sparse"),
        ([[1.5], [{}]], TypeError, "argument must be a string, a number"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "more than one column named 'a'"),
        (pl.LazyFrame({"a": [1]}), TypeError, "collect it first"),
    ],
)
def test_bad_tables(X, error, message):
    with pytest.raises(error, match=message):
        learn_schema(X)


@pytest.mark.parametrize("wrap", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_floats_are_not_copied(wrap):
    numbers = np.ones((300_000, 4))
    numbers[-1, 2] = NAN
    X = wrap(numbers)
    tracemalloc.start()
    schema, matrix = learn_schema(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < numbers.nbytes / 10
    assert np.shares_memory(matrix, np.asarray(X))
    assert [column.has_missing for column in schema.columns] == [False, False, True, False]


@pytest.mark.parametrize(
    ("kind", "threshold", "text"),
    [
        ("number", 3.5, "3.5"),
        ("number", (0.1 + 0.2) / 2, "0.15"),
        ("number", 1700000001.5, "1700000001.5"),
        ("number", 1700000000001.5, "1700000000001.5"),
        ("number", 1.5e-9, "1.5e-09"),
        ("number", np.pi, "3.14159"),
        ("date", 365.5, "1971-01-01"),
        ("date", -0.5, "1969-12-31"),
        ("date", 365.25, "1971-01-01 06:00:00"),
    ],
)
def test_describe(kind, threshold, text):
    assert Column("x", kind).describe(threshold) == text


def test_an_ordered_threshold_is_the_last_label_on_the_left():
    assert [COLUMNS[4].describe(threshold) for threshold in (0.5, 1.0, 1.5)] == [
        "low",
        "mid",
        "mid",
    ]
