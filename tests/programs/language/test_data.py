import pytest
from gmpy2 import mpq

from exactprob.programs.language.data import read_column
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
