import pytest
from gmpy2 import mpq

from exactprob.notation.csv_files import read_column, read_matrix, read_selection
from exactprob.support.errors import InputError


def column(tmp_path, text, name):
    path = tmp_path / "counts.csv"
    path.write_bytes(text.encode())
    return read_column(path, name)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("year,count\n1,4\n2,\n3,0.5\n", "count"),
        ("\ufeffyear,count\r\n1,4\r\n2,NA\r\n\r\n3,5E-1\r\n,\r\n", "count"),
        ('Survey, by year\n\n"year";"count"\n1;"4"\n2;n/a\n3;0,5', "count"),
        ("year\tcount\n1\t 4 \n2\t\n3\t1/2\n\n\n", 2),
        ('PLACE,COUNT\n"Aa; north",4\nBb,\n"Cc; south",.5\n', "count"),
        ("Survey\nyear, count\n1, 4\n2, \n3, 0.5\n", "2"),
        ("count\n4\n\n0.5\n", None),
        ("4\nNA\n0.5\n", None),
        ("1,4\n2,\n3,0.5\n", 2),
    ],
)
def test_a_column_is_read_however_it_was_saved(tmp_path, text, name):
    assert column(tmp_path, text, name) == [4, None, mpq(1, 2)]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("year,count\n1,4\n", "cuont", "did you mean 'count'"),
        ("year,count\n1,4\n", None, "say which of the 2 columns"),
        ("year,count\n1,4\n", 3, "count from 1 to 2"),
        ("count,count\n1,4\n", "count", "more than one column"),
        ("year,count\n1,four\n", "count", r"counts.csv:2: 'four' is not a number"),
        ("year,count\n1,4,5\n", "count", "3 cell"),
        ("year,count\n1,4\nthe end\n", "count", "1 cell"),
        ("year;count\n1;1,234\n", "count", "thousands separator"),
        ("year,count\n1,4\nTotal,4\n", "count", "a total"),
        ('year,count\n1,"4\n', "count", "not valid CSV"),
        ("site,2019,2020\nAa,4,5\n", 2, "may be the headings"),
        ("year,count\n", "count", "no entries"),
        ("\n", "count", "empty"),
    ],
)
def test_an_unclear_column_is_refused(tmp_path, text, name, cause):
    with pytest.raises(InputError, match=cause):
        column(tmp_path, text, name)


def test_equal_cells_share_one_number(tmp_path):
    first, *others = column(tmp_path, "1e-99999\n" * 1000, None)
    assert all(number is first for number in others)


def saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("a,b\n1,0.5\n0,\n", None),
        ("1,0.5\n0,?\n", None),
        ("Survey;;\n\na;b;\nTRUE;0,5;\n;;\nFALSE;NA;\n", None),
        ("b,site,a\n0.5,x;y,1\n,z;w,0\n", ["a", "b"]),
        (",a,b\n0,1,0.5\n1,0,\n", [2, "b"]),
        ("site,2019,2020\nAa,1,.5\nBb,0,\n", ["2019", "2020"]),
    ],
)
def test_a_matrix_is_read_however_it_was_saved(tmp_path, text, columns):
    assert read_matrix(saved(tmp_path, text), columns) == [[1, mpq(1, 2)], [0, None]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b\n0,1,2\n", "column 1 has no heading"),
        ("a,b\n1,2\n3\n", "t.csv:3: this row has 1 cell"),
        ("a,b\n1,2\n3,x\n", "t.csv:3: in column 'b', 'x' is not a number"),
        ("a\n<5\n7\n", "'<5' is not a number"),
        ("site,2019\n1,2\n", "may be the headings"),
    ],
)
def test_an_unclear_matrix_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_matrix(saved(tmp_path, text))


def test_a_command_line_selects_a_list_or_rows(tmp_path):
    path = saved(tmp_path, 'a,b,"c,d"\n1,2,3\n')
    found = [read_selection(path, selection) for selection in (None, "b", "b, a", "c,d", "3,1")]
    assert found == [[[1, 2, 3]], [2], [[2, 1]], [3], [[3, 1]]]
