"""The writers of text, JSON, CSV, LaTeX and HTML, on awkward names and every kind of value."""

import csv
import io
import json
import math
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from gmpy2 import mpq, mpz

from exactprob.exact.closed.forms import exp
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.closed.values import InfiniteValue, exact_value
from exactprob.exact.values import Enclosure, FloatValue, RationalValue
from exactprob.reports.comparison import Compared
from exactprob.reports.tables import Report, Style, Table, render

NAMES = [
    *("=1+1", "+x", "-x", "@SUM(A1)", " =x", "\t=x", "a\r=x", 'say "a,b"', "two\nlines", "\x1b[2J"),
    *(r"\input{x}", "50%", "a_b^c", "#&~$", "{", "[1]", "*", "<5", "<script>", "Asy/Patch", "--"),
    *("Größe", "Žluťoučký", "λ ≥ 2", "雨", "😀", "ą", ""),
]
LONG = RationalValue(1 / mpq(mpz(3) ** 20_000))
VALUES = [
    RationalValue(mpq(-1, 3)),
    exact_value(-3 * exp(mpq(-18))),
    exact_value(parameter("a_b_c") / (parameter("lambda") + parameter("é_"))),
    InfiniteValue(),
    Enclosure(mpq(1, 10**9), math.inf),
    FloatValue(1e-300),
    FloatValue(math.nan),
    LONG,
    None,
]
AWKWARD = Report(
    [
        *NAMES,
        Table(["name", "$"], [[name, index] for index, name in enumerate(NAMES)], "a_title"),
        Table(["value"], [[value] for value in VALUES]),
        Table(["empty"], []),
    ]
)


def cell(value, **style):
    return render(Report([Table(["value"], [[value]])]), Style(**style)).splitlines()[-1].split("  ")


def compile_latex(text, folder):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    document = f"\\documentclass{{article}}\\usepackage{{amsmath}}\n\\begin{{document}}\n{text}\\end{{document}}\n"
    (folder / "report.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stdout[-2000:]


def test_text_shows_digits_beside_the_exact_form():
    assert cell(RationalValue(mpq(1, 3)), digits=5) == ["0.33333", "1/3"]
    assert cell(RationalValue(mpq(20))) == ["20"]


def test_a_long_form_gives_its_size_unless_it_is_asked_for():
    assert cell(LONG)[1].startswith("(about 9,54")
    assert cell(LONG, full=True)[1] == LONG.text(None)


def test_an_enclosure_shows_as_digits_only_if_all_are_proved():
    third = mpq(1, 3)
    assert cell(Enclosure(third, third + mpq(1, 10**9)), digits=5) == ["0.33333"]
    assert cell(Enclosure(third, third + mpq(1, 10**4)), digits=5) == ["[0.33333, 0.33344]"]


def test_names_cannot_command_the_terminal():
    text = render(AWKWARD, Style("text"))
    assert all(line.isprintable() for line in text.split("\n")) and "Größe" in text


def test_json_is_strict_and_keeps_names():
    document = json.loads(render(AWKWARD, Style("json")), parse_constant=pytest.fail)
    assert [row[0] for row in document["tables"][0]["rows"]] == NAMES
    values = [row[0] for row in document["tables"][1]["rows"]]
    assert values[0] == {"exact": "-1/3", "decimal": "-0.33333333333333333", "enclosure": None, "status": "exact"}
    assert values[4] == {"exact": None, "decimal": None, "enclosure": ["1e-9", "oo"], "status": "enclosed"}
    assert (values[-2]["exact"], values[-2]["size"], values[-1]) == (None, LONG.size(), None)


def test_no_csv_cell_is_a_formula():
    rows = list(csv.reader(io.StringIO(render(AWKWARD, Style("csv")), newline="")))
    names = [row[0].removeprefix("'") for row in rows[1 : len(NAMES) + 1]]
    assert names == [name.replace("\r", "\n") for name in NAMES]
    signed = [field for row in rows for field in row if field.lstrip().startswith(("=", "+", "-", "@"))]
    assert len(signed) == 2 and all(float(field) < 0 for field in signed)


@pytest.mark.parametrize("full", [False, True])
def test_latex_compiles(tmp_path, full):
    many = Table(["k"], [[RationalValue(mpq(1, k))] for k in range(1, 200)])
    compile_latex(render(Report([*AWKWARD.parts, many]), Style("latex", full=full)), tmp_path)


def test_latex_typesets_forms_and_does_not_obey_names():
    text = render(AWKWARD, Style("latex"))
    assert r"$-\frac{1}{3}$" in text and r"\textbackslash{}input\{x\}" in text and r"\input" not in text


def test_html_keeps_names_as_text():
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.feed(text := render(AWKWARD, Style("html")))
    assert tags <= {"p", "br", "span", "table", "thead", "tbody", "tr", "th", "td"}
    assert 'mathjax_ignore">#&amp;~$<' in text


@pytest.mark.parametrize(
    ("reference", "approximation", "error"),
    [
        (RationalValue(mpq(1, 10)), 0.1, 5.6e-17),
        (RationalValue(mpq(1, 2**200)), 2.0**-200, 0),
        (RationalValue(mpq(0)), 1e-20, math.inf),
        (exact_value(exp(mpq(1))), math.e, 5.3e-17),
        (exact_value(exp(mpq(-(10**6)))), 0.0, 1),
        (InfiniteValue(), math.inf, 0),
        (Enclosure(mpq(1), mpq(1) + mpq(1, 10**9)), 1.5, 0.5),
        (Enclosure(mpq(1), mpq(3)), 1.5, None),
        (RationalValue(mpq(1)), math.nan, None),
    ],
)
def test_the_relative_error_of_a_float(reference, approximation, error):
    assert Compared(reference, FloatValue(approximation)).relative_error() == error
