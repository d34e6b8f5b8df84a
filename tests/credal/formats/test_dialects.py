"""Files as other programs write them."""

import itertools
import math
import random
from fractions import Fraction
from pathlib import Path

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob import InputError
from exactprob.credal.formats.evidence import parse_evidence

DIALECTS = Path(__file__).parent / "dialects"
EXAMPLES = Path(__file__).parents[3] / "examples"


def bounds(network, variable, state, evidence=None):
    found = ep.query(network, variable, evidence)[state]
    return found.lower, found.upper


def bif(states, body, rest=""):
    return ep.parse_network(f"variable A {{ type discrete {states}; }} probability (A) {{ {body} }} {rest}")


@pytest.mark.parametrize(
    ("file", "variable", "state", "lower", "upper", "note"),
    [
        ("xmlbif02_silent.xml", "B", "a", "0.42", "0.42", None),
        ("xmlbif02_header.xml", "B", "c", "0.25", "0.25", None),
        ("javabayes_credal_property.bif", "A", "t", "0.27", "0.37", "contaminates the joint"),
        ("javabayes_vertices.bif", "A", "t", "0.2", "0.4", None),
        ("javabayes_observed.bif", "A", "t", "0.5", "0.5", "'B=t' as observed"),
        ("bnlearn_cut.bif", "Ill", "yes", "0.18", "0.18", None),
        ("bnlearn_parens.bif", "Ill", "yes", "0.18", "0.18", None),
        ("latin1_declared.xml", "A", "été", "0.3", "0.3", None),
        ("pgmpy_round2.bif", "A", "0", "1/3", "1/3", "rounding"),
        ("zero_row.uai", "1", "0", "0.9", "0.9", "zeros"),
    ],
)
def test_a_dialect_is_read_as_it_is_meant(file, variable, state, lower, upper, note):
    network = ep.read_network(DIALECTS / file)
    assert bounds(network, variable, state) == (mpq(lower), mpq(upper))
    assert note in network.notes[0] if note else not network.notes


def test_the_joint_distribution_is_what_javabayes_contaminates():
    text = (DIALECTS / "javabayes_observed.bif").read_text()
    network = ep.parse_network(text.replace("{ }", '{ property "credal-set epsilon-contaminated 0.1"; }'))
    # The joint is 0.45 and 0.1 where B is t; a tenth of the mass moves to either.
    assert bounds(network, "A", "t", {"B": "t"}) == (mpq(405, 595), mpq(505, 595))
    with pytest.raises(InputError, match="total-variation"):
        ep.parse_network(text.replace("{ }", '{ property "credal-set total-variation 0.1"; }'))


def test_several_tables_with_parents_are_chosen_whole():
    text = (DIALECTS / "javabayes_observed.bif").read_text()
    network = ep.parse_network(text.replace("table 0.9", "table 0.2 0.9 0.8 0.1; table 0.9"))
    assert bounds(network, "B", "t") == (mpq(11, 20), mpq(11, 20))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<BIF>", '<BIF VERSION="0.3">', "order of this table is unclear"),
        ("<FOR>B</FOR>", "<FOR>B</FOR><ENTRY/>", "ENTRY is not read"),
        ("<TYPE>discrete", "<TYPE>decision", "influence diagram"),
        ("<NAME>n</NAME>", "<PROPERTY>credal-set constant-density-ratio 2</PROPERTY>", "credal-set"),
    ],
)
def test_what_would_change_an_xml_files_meaning_is_not_dropped(old, new, cause):
    with pytest.raises(InputError, match=cause):
        ep.parse_network((DIALECTS / "xmlbif02_silent.xml").read_text().replace(old, new))


def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path):
    text = (DIALECTS / "latin1_declared.xml").read_text("latin-1")
    for encoding in "UTF-16", "windows-1252", "UTF-8":
        (tmp_path / "a.xml").write_bytes(text.replace("ISO-8859-1", encoding).encode(encoding))
        assert ep.read_network(tmp_path / "a.xml") == ep.parse_network(text)
    for encoding in "Shift_JIS", "unheard-of", "UTF-8":
        (tmp_path / "a.xml").write_bytes(text.replace("ISO-8859-1", encoding).encode("latin-1"))
        with pytest.raises(InputError, match="UTF-8"):
            ep.read_network(tmp_path / "a.xml")


@pytest.mark.parametrize(
    "states", [["(-Inf,1e+03]", "(1e+03, Inf]"], ["[0,5)", "[5,9]"], ["1,000-2,000", "more (a lot)"], ["a(1)", "(b)"]]
)
def test_binned_states_label_rows(states):
    declared = f"type discrete [ 2 ] {{ {', '.join(states)} }};"
    rows = [f"({a}, {b}) {i / 4}, {1 - i / 4};" for i, (a, b) in enumerate(itertools.product(states, states))]
    network = ep.parse_network(
        "".join(f"variable {name} {{ {declared} }}\n" for name in ("A", "Age (years)", "C"))
        + "probability ( A ) { table 1, 0; } probability ( Age (years) ) { table 1, 0; }\n"
        + f"probability ( C | A, Age (years) ) {{ {' '.join(reversed(rows))} }}"
    )
    assert list(network["C"].states) == states
    assert [4 * row.lower[0] for row in network["C"].rows] == [0, 1, 2, 3]


@pytest.mark.parametrize("numbers", ["0.330 0.330 0.330", "0.3 0.3 0.3", "0.333 0.333 0.329", "0 0 0"])
def test_a_miss_that_rounding_does_not_explain_is_refused(numbers):
    with pytest.raises(InputError, match="sums to"):
        bif("[3] {a, b, c}", f"table {numbers};")


def test_a_row_of_zeros_must_be_out_of_reach():
    chain = "BAYES 3 2 2 2 3 1 0 2 0 1 3 0 1 2  2 .5 .5  4 1 0 0 1  8 .1 .9 0 0 0 0 {}"
    assert bounds(ep.parse_network(chain.format(".3 .7")), "2", "0") == (mpq(1, 5), mpq(1, 5))
    with pytest.raises(InputError, match=r"row \(0=1, 1=1\) holds only zeros"):
        ep.parse_network(chain.format("0 0"))


def test_pgmpys_order_is_named_and_writers_warn():
    with pytest.raises(InputError, match="pgmpy orders its tables"):
        ep.read_network(DIALECTS / "pgmpy_written.uai")
    network = ep.read_network(DIALECTS / "bnlearn_cut.bif")
    for format in "uai", "bif":
        assert any("pyAgrum" in note and "XMLBIF" in note for note in ep.network_text(network, format)[1])


@pytest.mark.parametrize(
    ("text", "cases"),
    [
        ((DIALECTS / "uai2010_two_samples.evid").read_text(), [{"0": "1"}, {"1": "0"}]),
        ("2\n1 0 1\n0", [{"0": "1"}, {}]),
        ("2\n1 0\n0 1", [{"1": "0", "0": "1"}]),
        ("2 1 0 0 1", [{"1": "0", "0": "1"}]),
        ("1\n2 1 0 0 1", [{"1": "0", "0": "1"}]),
        ("0", [{}]),
        ("[EVIDENCE]\n0 0 2\n1 0.8 0.1", [{"0": "1", "1": ep.Likelihood({"0": 0.8, "1": 0.1})}]),
    ],
)
def test_evidence_files_hold_cases_or_pairs(text, cases):
    assert parse_evidence(text, ep.read_network(DIALECTS / "zero_row.uai")) == cases


def test_a_set_that_lists_no_vertices_is_written_as_inequalities():
    wide = ep.widen(ep.Network([ep.Variable("0", 21, rows=["1/21"] * 21)]), 0.01)
    assert ep.parse_network(ep.network_text(wide, "h-credal")[0]) == wide


@pytest.mark.parametrize("ending", ["net", "xdsl"])
def test_hugin_and_genie_files_equal_their_twin(ending):
    assert ep.read_network(EXAMPLES / f"commute.{ending}") == ep.read_network(EXAMPLES / "commute.bif")


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_hugin_files_hold_the_tables_of_their_twins(corpus, name):
    network, twin = ep.read_network(corpus / f"networks/{name}.net"), ep.read_network(corpus / f"bif/{name}.bif")
    assert network == twin


HUGIN = """% A remark
class Small { inputs = (); HR_Desc = "50% of {it}; \\"so\\"";
  discrete node A { subtype = interval; states = ("" "" ""); state_values = (0 5 10 infinity); }
  node B { states = ("<5%" "a b"); position = (1 2); }
  potential (A) { data = (1 1 2); experience = (4); }
  potential (B | A) { model_nodes = (); data = ((0.1 0.9) % A=0
     (0.2 0.8) (0.3 0.7)); }
}"""


def test_a_hugin_class_with_intervals_and_counts():
    network = ep.parse_network(HUGIN)
    assert network["A"].states == ("0 - 5", "5 - 10", "10 - infinity")
    assert bounds(network, "B", "<5%") == (mpq(9, 40), mpq(9, 40))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("model_nodes = ();", "model_data = (if (A == 0, 1, 0));", "6:23: .* expressions"),
        ("discrete node", "continuous node", "continuous nodes"),
        ("node B", "decision B", "influence diagram"),
        ("node B", "instance B", "instances"),
        ("(B | A)", "(B A)", "one node"),
        ("(0.1 0.9) % A=0\n     (0.2 0.8) (0.3 0.7)", "(0.1 0.9 0.2) (0.8 0.3 0.7)", "not nested as 3 × 2"),
        ("0.2 0.8", "0.2 0.9", "sums to 1.1"),
        ('"a b");', '"a b")', "lacks its closing"),
    ],
)
def test_a_hugin_file_that_cannot_be_read_says_why(old, new, cause):
    with pytest.raises(InputError, match=cause):
        ep.parse_network(HUGIN.replace(old, new))


def xdsl(*nodes):
    return ep.parse_network(f"<smile><nodes>{''.join(nodes)}</nodes></smile>")


def xdsl_node(kind, name, size, **parts):
    states = "".join(f'<state id="s{i}"/>' for i in range(size))
    body = "".join(f"<{tag}>{' '.join(map(str, words))}</{tag}>" for tag, words in parts.items())
    return f'<{kind} id="{name}">{states}{body}</{kind}>'


ROOTS = [xdsl_node("cpt", "A", 3, probabilities=[0.2, 0.3, 0.5]), xdsl_node("cpt", "B", 2, probabilities=[0.5, 0.5])]


@pytest.mark.parametrize("seed", range(5))
def test_noisy_max_is_the_earliest_of_independent_draws(seed):
    rng = random.Random(seed)

    def column():
        low, high = sorted(rng.sample(range(11), 2))
        return [Fraction(part, 10) for part in (low, high - low, 10 - high)]

    orders = rng.sample(range(3), 3), rng.sample(range(2), 2)
    a, b = ({state: column() for state in order[:-1]} | {order[-1]: [0, 0, 1]} for order in orders)
    leak = column()
    parameters = itertools.chain(*a.values(), *b.values(), leak)
    gate = xdsl_node("noisymax", "C", 3, parents="AB", strengths=[*a, *b], parameters=parameters)
    for row, (i, j) in zip(xdsl(*ROOTS, gate)["C"].rows, itertools.product(range(3), range(2)), strict=True):
        slow = [0, 0, 0]
        for draws in itertools.product(range(3), repeat=3):
            slow[min(draws)] += math.prod(law[draw] for law, draw in zip((a[i], b[j], leak), draws, strict=True))
        assert list(row.vertices[0]) == slow


def test_a_deterministic_node_lists_its_results():
    results = ["s0", "s1", "s1", "s1", "s0", "s0"]
    network = xdsl(*ROOTS, xdsl_node("deterministic", "C", 2, parents="AB", resultingstates=results))
    assert bounds(network, "C", "s1") == (mpq(2, 5), mpq(2, 5))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('belief network "unknown"\nnode A {', "DSC.*bnlearn"),
        ("// ~->[DNET-1]->~\n\nbnet Asia {", "Netica.*GeNIe"),
        ("net Asia\n{\n HEADER = {", "DSL.*GeNIe"),
        ('<smile><nodes><decision id="D"/></nodes></smile>', "influence diagram"),
        ('<smile><nodes><noisyadder id="D"/></nodes></smile>', "noisyadder"),
        ("<smile><nodes/><dynamic/></smile>", "dynamic"),
        ("<ANALYSISNOTEBOOK/>", "XBN"),
    ],
)
def test_other_formats_are_refused_by_name(text, name):
    with pytest.raises(InputError, match=name):
        ep.parse_network(text)
