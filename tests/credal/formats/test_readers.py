import gzip
import itertools
from pathlib import Path

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob import CredalSet, InputError, LimitError

EXAMPLES = Path(__file__).parents[3] / "examples"
SAMPLES = [
    "commute.bif",
    "commute.xmlbif",
    "commute.net",
    "commute.xdsl",
    "commute.uai",
    "commute_vertices.uai",
    "commute_inequalities.uai",
    "sprinkler.json",
]
TWO_VARIABLES = "variable A { type discrete [2] { y, n }; }\nvariable B { type discrete [2] { y, n }; }\n"
ROOT = TWO_VARIABLES + "probability (A) { table 0.5, 0.5; }\n"
JSON = '{"format": "exactprob-network/1", "variables": [\n{"name": "A", "states": ["y", "n"],\n "rows": [%s]}]}'


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_file_reads_the_same_however_it_was_saved(sample, tmp_path):
    text, clean = (EXAMPLES / sample).read_text(), ep.read_network(EXAMPLES / sample)
    odd = "\ufeff\n" + text.replace("  ", "\t").replace("0.05", "5E-2").rstrip().replace("\n", " \r\n")
    (tmp_path / "NET.TXT.GZ").write_bytes(gzip.compress(odd.encode()))
    assert ep.read_network(tmp_path / "NET.TXT.GZ") == clean


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_file_cut_anywhere_is_refused(sample):
    text = (EXAMPLES / sample).read_text().rstrip()
    # A UAI file that loses only the end of its last number cannot be told from a whole one.
    for length in range(0, len(text) - 5, 3):
        with pytest.raises(InputError):
            ep.parse_network(text[:length])


@pytest.mark.parametrize(
    "table",
    [
        "probability ( B | A ) { (n) 0.3, 0.7; (y) 0.9, 0.1; }",
        "PROBABILITY(B|A){DEFAULT .3 .7;(y).9 1E-1}",
        'probability ( "B" "A" ) { /* the child\n is slowest */ table 0.9 0.3 0.1 0.7 ; }',
        "probability ( B | A ) { property see http://example.org/a; // first\n (y) 9/10, 1/10; (n) 0.3,\n0.7; };",
    ],
)
def test_bif_tables_in_every_style(table):
    network = ep.parse_network(ROOT + table)
    assert [row.lower[0] for row in network["B"].rows] == [mpq(9, 10), mpq(3, 10)]


def test_bif_names_may_hold_blanks():
    text = """variable Air speed { type discrete [ 2 ] { very low, high }; }
    variable B { type discrete [2] { "u" "v" }; }
    probability ( Air speed ) { table 1, 0; } probability ( B | Air speed ) { (very low) 1, 0; (high) 0, 1; }"""
    assert ep.parse_network(text).row("B", {"Air speed": "very low"}).lower == (1, 0)


@pytest.mark.parametrize(
    ("sizes", "blocks"),
    [
        ((2, 2), "00 01 10 11"),
        ((2, 3), "00 11 10 02 01 12"),
        ((3, 2), "00 20 11 10 01 21"),
        ((2, 4), "00 02 10 12 01 03 11 13"),
        ((4, 2, 2), "000 010 001 011 200 210 201 211 100 110 101 111 300 310 301 311"),
    ],
)
def test_credal_blocks_follow_crema_unless_told_otherwise(sizes, blocks):
    count, blocks = len(sizes), blocks.split()
    words = [
        "V-CREDAL",
        count + 1,
        *sizes,
        2,
        count + 1,
        *(f"1 {i}" for i in range(count)),
        count + 1,
        *range(count + 1),
    ]
    words += [f"{size} 1" + " 0" * (size - 1) for size in sizes]
    words += [f"2 {block}/100 {100 - block}/100" for block in range(len(blocks))]
    usual = list(itertools.product(*map(range, sizes)))
    for order, expected in ("crema", blocks), ("standard", usual):
        network = ep.parse_network(" ".join(map(str, words)), parent_order=order)
        found = [network.row(count, dict(enumerate(states))).lower[0] for states in expected]
        assert found == [mpq(block, 100) for block in range(len(blocks))]
        assert bool(network.notes) == (sizes != (2, 2))


def test_tables_follow_scopes_in_bayes_and_variables_in_credal_files():
    body = " 2 2 2 2 1 1 1 0 2 0.1 0.9 2 0.2 0.8"
    bayes, credal = ep.parse_network("# one\nbayes // two\n" + body), ep.parse_network("V-CREDAL" + body)
    assert (bayes.row("0").lower[0], credal.row("0").lower[0]) == (mpq(1, 5), mpq(1, 10))
    assert bayes.notes
    assert credal.notes


@pytest.mark.parametrize(
    ("gate", "true"),
    [
        ("AND 2 1 0 2 0 1", [0, 0, 1, 0]),
        ("OR 2 0 1 2 1 1", [0, 1, 1, 1]),
        ("NOISY-OR 2 0.5 0.8 2 0 1 2 1 1", [0, mpq(4, 5), mpq(1, 2), mpq(9, 10)]),
    ],
)
def test_crema_gates(gate, true):
    network = ep.parse_network(f"BAYES 4 2 2 2 2 4 1 0 1 1 3 0 1 2 2 0 3 2 1 0 2 1 0 {gate} NOT 1 0 1 1")
    assert [row.lower[1] for row in network["2"].rows] == true
    assert [row.lower[1] for row in network["3"].rows] == [1, 0]


def test_json_rows_may_be_inequalities_and_numbers_stay_exact():
    network = ep.parse_network(JSON % '{"coefficients": [[1, 0]], "bounds": [0.10000000000000000001]}')
    assert network.row("A") == CredalSet([[0, 1], ["0.10000000000000000001", "0.89999999999999999999"]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  \n", "empty"),
        ("BAYS 1", "1:1: .* did you mean 'BAYES'"),
        ("MARKOV 1", "Markov network"),
        ("BAYES 1 2 1 1 0\n2 0,5 0,5", "2:3: .*decimal point"),
        ("BAYES 1 2 1 1 0\n2 0.5 0.4", "2:3: variable '0': the distribution sums to 0.9"),
        ("BAYES 1 2 1 1 0 2 0.5 0.5\n7", "2:1: '7' follows the last table"),
        ("BAYES 1 2 1\n1 3", "2:3: there is no variable 3"),
        ("BAYES 2 1 1 2 2 1 0 2 0 1 1 1 1 1", "cycle: 0 → 1 → 0"),
        ("BAYES 3 1 1 1 3\n1 0   # A\n1 1   # B\n3 0 1 2   # C\n1 1 1 1 1 1", "pyAgrum"),
        ("H-CREDAL 2 2 2 2 1 0 2 0 1 0 0 4\n1 0 1 0 1 1", "2:1: .*ties two parent configurations"),
        (ROOT + "probability (B | A) { (y) 1, 0; }", r"4:1: variable 'B', row \(A=n\) is missing"),
        (ROOT + "probability (B | A) { (y) 1, 0; (y) 1, 0; }", "4:33: .* given twice"),
        (ROOT + "probability (B | A) { (Y) 1, 0; default 0, 1; }", "4:23: .*did you mean 'y'"),
        (ROOT + "probability (B | a) { default 0, 1; }", "did you mean 'A'"),
        (ROOT + "probability (B | A) { (y) 1, 0\n (n) 1, 0; }", "5:2: expected ';'"),
        (ROOT + "probability (B) { table 1, nan; }", "4:28: 'nan' is not a number"),
        (ROOT + "probabilty (B) { }", "did you mean 'probability'"),
        (ROOT, "'B' has no table"),
        ("variable A { type discrete [3] { y, n }; }", "said to have 3 states"),
        (JSON % '{"probabilities": [0.5, 0.4]}', "3:11: variable 'A': the distribution sums to 0.9"),
        (JSON % '{"vertexes": [[1, 0]]}', "3:11: .*did you mean 'vertices'"),
        (JSON % '{"vertices": [[1, 0]], "vertices": [[0, 1]]}', "'vertices' twice"),
        (JSON % '{"probabilities": [true, false]}', "strings or numbers"),
        (JSON % '{"probabilities": [1, 0]},', "3:3[67]: this is not valid JSON"),
        ('{"format": "exactprob-network/2"}', "upgrade"),
        ('<!DOCTYPE b [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><BIF>&b;</BIF>', "entity 'a' is not allowed"),
        ("<BIF><NETWORK>\n<VARIABLE/></NETWORK></BIF>", "2:1: VARIABLE must hold one NAME"),
    ],
)
def test_a_bad_file_gets_its_place_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        ep.parse_network(text)


@pytest.mark.parametrize(
    "text",
    [
        "BAYES 1 100000000000",
        "BAYES 100000000000",
        "V-CREDAL 1 2 1 1 0 100000000000",
        "H-CREDAL 1 2 1 1 0 100000000000",
        "H-CREDAL 1 100000 1 1 0 0 0",
        "BAYES 2 100000 100000 2 1 0 2 0 1",
        "BAYES 1 1000 1 1 0 1000" + " 1e-99999" * 1000,
        '{"format": ' + "[" * 100_000,
        "<a>" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_huge_claims_are_refused(text):
    with pytest.raises(LimitError):
        ep.parse_network(text)


@pytest.mark.parametrize(
    "text", ["1 2 0", "1\n1 2 0", "evid\n1\n1 2 0", "[evidence]\n\nTrain 0.7 0\n[QUERY]\nStrike 0", "2 2 0 2 0"]
)
def test_evidence_files_of_each_kind(text, tmp_path):
    (tmp_path / "e").write_text(text)
    assert ep.read_evidence(tmp_path / "e", ep.read_network(EXAMPLES / "commute.bif")) == {"Train": "late"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("EVID 2 0 0", "from 0 to 1"),
        ("1 2 5", "no state 5"),
        ("2 2 0 2 1", "two states"),
        ("[EVIDENCE]\nTrain 0 0", "2:1: .*positive weight"),
        ("[EVIDENCE]\nTrian 1 0", "did you mean 'Train'"),
    ],
)
def test_bad_evidence_gets_its_cause(text, message, tmp_path):
    (tmp_path / "e").write_text(text)
    with pytest.raises(InputError, match=message):
        ep.read_evidence(tmp_path / "e", ep.read_network(EXAMPLES / "commute.bif"))


def test_other_peoples_files_load_or_are_refused_for_a_true_fault(corpus):
    faults = {
        "pgm-vcredal.uai": "sums to 0.8",
        "simple-vcredal2.uai": "sums to 1.1",
        "simple-hcredal.uai": "no distribution satisfies",  # The lower bounds of its last row sum to 1.26.
        "2Umin.bif": r"31:4: expected '\{'",
    }
    for path in [
        *corpus.glob("crema/*.uai"),
        *corpus.glob("bif/*"),
        *corpus.glob("agrum/*min.bif"),
        *corpus.glob("crepo/hmodel/*"),
    ]:
        upper = path.with_name(path.name.replace("min", "max")) if path.parent.name == "agrum" else None
        if path.name in faults:
            with pytest.raises(InputError, match=faults.pop(path.name)):
                ep.read_network(path, upper=upper)
        else:
            assert ep.read_network(path, upper=upper).is_precise == (path.parent.name == "bif" or "bayes" in path.name)
    assert not faults
    network = ep.read_network(corpus / "crema/simple-vcredal.uai")
    cases = [ep.read_evidence(corpus / "crema/simple.uai.evid", network, case) for case in range(3)]
    assert cases == [{"1": "0", "2": "1"}, {"1": "0", "2": "0"}, {"0": "1"}]
    with pytest.raises(InputError, match="interventions"):
        ep.read_evidence(corpus / "crema/simple.uai.do", network, 0)


def test_a_property_neither_hides_a_row_nor_starts_a_comment():
    def parsed(line):
        return ep.parse_network(f"""
            variable
              A {{ type discrete {{ very low, high }}; }}
            variable B {{ type discrete [2] {{ y, n }}; }}
            probability (A) {{ table 0.5, 0.5; }}
            probability (B | A) {{
              default 0.5, 0.5;
              {line}
              (very low) 0.1, 0.9;
            }}""")

    for line in 'property "see; http://example.org";', "property two\nlines;":
        assert parsed(line).row("B", {"A": "very low"}) == ep.CredalSet([[0.1, 0.9]])
    with pytest.raises(ep.InputError, match="9:15: expected ';'"):
        parsed("property no semicolon")
