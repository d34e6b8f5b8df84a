import numpy as np
import pytest
import sympy
from gmpy2 import mpq

import exactprob as ep
from exactprob.notation.containers import exact_numbers
from exactprob.notation.tables import MISSING, UNKNOWN, read_table

pd = pytest.importorskip("pandas")
TENTH = mpq(1, 10)


@pytest.mark.parametrize(
    ("value", "numbers"),
    [
        (pd.DataFrame([3, 5, 4]), [3, 5, 4]),
        (pd.DataFrame({"a": [2**60 + 1, 2], "b": [0.1, None]}), [[2**60 + 1, TENTH], [2, None]]),
        (pd.Series([2**60 + 1, None], dtype="Int64", index=[7, 3]), [2**60 + 1, None]),
        (pd.Series([0.1, None], dtype="float32"), [TENTH, None]),
        (pd.Series([0.1, None], dtype="Float32"), [TENTH, None]),
        (pd.Series([True, None], dtype="boolean"), [1, None]),
        (pd.Categorical([3, None, 3], categories=[2, 3]), [3, None, 3]),
        (pd.Index([1, 2]), [1, 2]),
        (np.ma.masked_equal([[1, -1], [2, 3]], -1), [[1, None], [2, 3]]),
        (np.ma.array([1, 2]), [1, 2]),
        ([np.ma.masked, pd.NA, np.True_, np.array(2), np.float32(0.1)], [None, None, 1, 2, TENTH]),
        (np.array([[1], [2]]), [[1], [2]]),
        (np.array([(1, 0.1)], dtype=[("a", "i4"), ("b", "f4")]), [[1, TENTH]]),
        (sympy.Matrix([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
    ],
)
def test_containers_give_their_values(value, numbers):
    assert exact_numbers(value, "y") == numbers


@pytest.mark.parametrize(
    "value", [{1, 2}, {"a": [1]}, np.array(["2020-01-01"], "M8[ns]"), np.array([1], "m8[ns]"), [float("inf")]]
)
def test_what_is_no_list_of_numbers_is_refused(value):
    with pytest.raises((TypeError, ep.InputError), match="in the data y"):
        exact_numbers(value, "y")


def test_a_program_reads_a_frame_by_its_values():
    program = "data y; r ~ Gamma(1, 1); for i in range(len(y)) { observe y[i] ~ Poisson(r); } return r;"
    assert ep.infer(program, data={"y": pd.DataFrame([3, 5, 4])}).mean == mpq(13, 4)


@pytest.mark.parametrize(
    ("content", "states", "codes"),
    [
        (pd.Categorical(["no", None], categories=["yes", "no"]), ("yes", "no"), [1, MISSING]),
        (pd.Categorical([3, None], categories=[2, 3]), ("2", "3"), [1, MISSING]),
        ([np.ma.masked, np.array(2), float("nan")], ("2",), [MISSING, 0, MISSING]),
        (pd.Series(["a", "?"]).astype("category"), ("a",), [0, MISSING]),
        (pd.cut([1, 7], [0, 5, 10, 20]), ("(0, 5]", "(5, 10]", "(10, 20]"), [0, 1]),
        (np.array([True, True]), ("False", "True"), [1, 1]),
        ([10.0, 0.5, 2.0], ("0.5", "2.0", "10.0"), [2, 0, 1]),
        (pd.Series([1, None, 0]), ("0", "1"), [1, MISSING, 0]),
        ([1, 1.0, -1], ("-1", "1"), [1, 1, 0]),
        (["b", "NA", "None", ""], ("None", "b"), [1, MISSING, 0, MISSING]),
    ],
)
def test_a_column_has_its_states(content, states, codes):
    for source in ({"x": content}, pd.DataFrame({"x": content}) if not isinstance(content, list) else {"x": content}):
        column = read_table(source).column("x")
        assert (column.states(), column.codes(states)) == (states, codes)


def test_only_a_column_that_is_used_must_hold_states():
    table = read_table(pd.DataFrame({"x": [1, 2], "tags": [["a"], []]}))
    assert table.column("x").states() == ("1", "2")
    with pytest.raises(ep.InputError, match="row 1, column 'tags'"):
        table.column("tags").states()


def test_cells_meet_declared_states():
    column = read_table({"x": ["NA", "1.0", "TRUE", "?", "other"]}).column("x")
    assert column.codes(["1", "NA", "True"]) == [1, 0, 2, MISSING, UNKNOWN]


@pytest.mark.parametrize(
    "text",
    [
        "spam,word\nspam,a b\nham,\n",
        "spam\n\nSpam;Word;\nspam;a b;\n;;\nham;?;\n",
        ',"spam","word"\r\n0,"spam","a b"\r\n1,"ham",NA\r\n',
    ],
)
def test_records_are_read_however_they_were_saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = read_table(tmp_path / "t.csv", ["spam"])
    assert [column.codes(column.states()) for column in table.columns] == [[1, 0], [0, MISSING]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nx,y\nx\n", "t.csv:3: this row has 1 cell"),
        ("a,b\nx,y\na,b\nx,y\n", "t.csv:3: this row repeats the headings"),
        ("a,b\nx,y\nTotal,1\n", "t.csv:3: .* a total"),
        ("a,b\nx,y\n\nx,yy\n", "t.csv:4: row 2, column 'b': there is no state 'yy'; did you mean 'y'"),
        ("a,c\nx,y\n", "no column 'b'"),
    ],
)
def test_bad_records_are_placed(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ep.InputError, match=cause):
        table = read_table(tmp_path / "t.csv", ["a", "b"])
        table.checked_codes(table.column("b"), ["y"])
