"""Every usual container gives the same matrix, and a bad one a clear error."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from fairtrim.ensemble.inputs import Column, Inputs, plain_inputs

COLUMNS = (
    Column("age", missing=-1),
    Column("job", "category", ("cook", "nurse")),
    Column("hired", "date"),
    Column("owns"),
)
INPUTS = Inputs(COLUMNS, named=True, ignored=(0,))
TABLE = pd.DataFrame(
    {
        "id": ["a", "b", "c"],
        "age": [30, -1, None],
        "job": ["nurse", "pilot", None],
        "hired": pd.to_datetime(["1970-01-02 12:00", "1969-12-31 00:00", None]),
        "owns": [True, False, None],
    }
)
MATRIX = [[30, 1, 1.5, 1], [np.nan, 2, -1, 0], [np.nan] * 4]


@pytest.mark.parametrize(
    "X",
    [
        TABLE,
        TABLE.iloc[:, ::-1].drop(columns="id").assign(extra=1j),
        TABLE.convert_dtypes(),
        TABLE.convert_dtypes(dtype_backend="pyarrow"),
        TABLE.astype({"job": "category", "age": "category"}),
        TABLE.assign(hired=TABLE.hired.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        TABLE.assign(hired=["1970-01-02 12:00", "1969-12-31", None]),
        TABLE.set_axis(range(5), axis=1),
        TABLE.to_numpy(),
        TABLE.to_numpy().tolist(),
        pa.table(TABLE),
    ],
)
def test_containers(X):
    np.testing.assert_array_equal(INPUTS.matrix(X), MATRIX)


def test_arrays_and_sparse_matrices_are_copied():
    X = np.random.default_rng(0).integers(3, size=(40_000, 4)).astype(np.float32)
    for given in (
        X,
        np.asfortranarray(X),
        X.astype(int),
        sparse.coo_array(X),
        sparse.csr_matrix(X),
    ):
        matrix = plain_inputs(4).matrix(given)
        np.testing.assert_array_equal(matrix, X)
        assert matrix.flags.f_contiguous and not np.shares_memory(matrix, X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (TABLE.drop(columns="job"), "lacks columns that the model needs: 'job'"),
        (pd.concat([TABLE, TABLE.age], axis=1), "more than one column called 'age'"),
        (TABLE.assign(age="old"), "Column 'age' must hold numbers"),
        (TABLE.assign(age=TABLE.hired), "Column 'age' must hold numbers"),
        (TABLE.assign(hired=20200101), "Column 'hired' must hold dates"),
        (TABLE.assign(age=1j), "Complex data not supported"),
        (TABLE.assign(age=-np.inf), "infinity .* 'age'"),
        (TABLE.assign(owns=1e300), "too large for float32, in 'owns'"),
        (TABLE[:0], "0 sample"),
        (np.zeros((3, 4)), "X has 4 features, but .* is expecting 5"),
        (np.zeros(5), "Reshape your data"),
    ],
)
def test_bad_tables(X, message):
    with pytest.raises(ValueError, match=message):
        INPUTS.matrix(X)


def test_a_sparse_table_stays_sparse_and_reads_as_the_dense_one():
    columns = (Column("a"), Column("b", missing=0.0), Column("c", "category", (2, 0)))
    table = np.random.default_rng(0).integers(3, size=(50, 4))
    inputs = Inputs(columns, ignored=(1,))
    lean, dense = inputs.lean_matrix(sparse.csr_matrix(table)), inputs.matrix(table)
    assert lean.stored.nnz == np.count_nonzero(table[:, [0, 2, 3]])
    np.testing.assert_array_equal(np.vstack(list(lean.blocks(np.arange(3)))), dense)
    np.testing.assert_array_equal(lean[np.array([7, 2])][:, 1], dense[[7, 2], 1])


def test_an_array_holds_the_codes_of_pandas_categories():
    inputs = Inputs((Column("zone", "category", (10, 1)),), named=True, pandas_categories=(0,))
    codes, labels = np.array([[0, 1, 5, -1]]).T, pd.DataFrame({"zone": [10, 1, 5, None]})
    np.testing.assert_array_equal(inputs.matrix(codes), inputs.matrix(labels))


@pytest.mark.parametrize(("known", "given"), [(("a", "b"), [0, 1]), ((1, 2), ["1", "2"])])
def test_categories_of_another_type_are_refused(known, given):
    inputs = Inputs((Column("town", "category", known),), named=True)
    with pytest.raises(ValueError, match="'town' has the categories"):
        inputs.matrix(pd.DataFrame({"town": given}))
