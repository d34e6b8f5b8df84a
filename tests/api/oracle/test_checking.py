import json
from xml.etree import ElementTree

import pytest

from exactprob.support.errors import InputError
from exactprob.support.progress import TimeLimitError, listening
from exactprob.testing import check_suite, load_cases
from tests.api.commands import run

FIRST = "bayes-s1-0000"


def outcomes(report):
    return [verdict.outcome for verdict in report.verdicts.values()]


@pytest.fixture
def results(suite, tmp_path):
    """A folder of right replies."""
    (folder := tmp_path / "results").mkdir()
    for case in load_cases(suite):
        (folder / case.path.name).write_text(json.dumps(case.expected))
    return folder


def test_a_right_command_passes(suite, engine):
    finished = run("oracle", "check", suite, "--command", f"{engine} {{}}", "--jobs", 1)
    assert finished.status == 0 and finished.out.endswith("PASSED: 6 passed, 0 failed\n")


@pytest.mark.parametrize("form", ["command", "batch"])
def test_each_fault_is_charged_to_its_own_case(suite, engine, form):
    faults = "0000:silent 0001:segfault 0002:nan 0003:hang 0005:wrong"
    report = check_suite(suite, **{form: f"{engine} {faults}"}, case_time_limit=4, shrink=0, jobs=1)
    assert outcomes(report) == ["missing", "crash", "nan", "timeout", "pass", "wrong"]
    assert "SIGSEGV" in report.verdicts["bayes-s1-0001"].message and not report


@pytest.mark.parametrize("form", ["command", "batch"])
def test_a_right_reply_does_not_excuse_the_rest_of_the_run(suite, engine, form):
    faults = "0000:twice 0001:flood 0002:garbage 0005:status"
    report = check_suite(suite, **{form: f"{engine} {faults}"}, shrink=0, jobs=1)
    assert outcomes(report)[:2] + outcomes(report)[3:] == ["malformed", "malformed", "pass", "pass", "crash"]
    assert "loading" in report.verdicts["bayes-s1-0002"].message and "\x1b" not in str(report)
    assert report.verdicts["bayes-s1-0005"].message == "the command exited with status 1: out of luck"


def test_a_crash_that_needs_a_whole_batch_is_still_a_failure(suite, engine):
    report = check_suite(suite, batch=f"{engine} 0001:tired", shrink=0, jobs=1)
    assert report.counts == {"pass": 5, "crash": 1} and "in a batch, but not alone" in str(report)


def test_reports_do_not_depend_on_the_workers(suite, engine, scheduler):
    arguments = "oracle", "check", suite, "--command", f"{engine} 0002:wrong", "--no-shrink", "--format", "json"
    assert run(*arguments, "--jobs", 1).out == run(*arguments, "--jobs", 3).out
    options = {"command": f"{engine} 0002:wrong 0004:segfault", "shrink": 0}
    assert check_suite(suite, scheduler=scheduler, **options) == check_suite(suite, jobs=1, **options)


def test_a_suite_that_shows_nothing_fails(suite, results, tmp_path):
    (tmp_path / "empty").mkdir()
    empty = run("oracle", "check", tmp_path / "empty", "--results", results, "--format", "junit")
    assert empty.status == 1 and ElementTree.fromstring(empty.out).get("failures") == "1"
    filtered = run("oracle", "check", suite, "--results", results, "--skip", "bayes")
    assert filtered.status == 1 and "the filters leave no case" in filtered.out
    assert check_suite(suite, results=suite).counts == {"missing": 6}
    for path in results.iterdir():
        path.write_text('{"unsupported": true}')
    assert "no case passed" in str(report := check_suite(suite, results=results)) and not report


def test_partial_cover_can_go_green(suite, results):
    (results / f"{FIRST}.json").write_text('{"unsupported": "no"}')
    (results / "bayes-s1-0003.json").unlink()
    assert check_suite(suite, results=results).counts == {"pass": 4, "unsupported": 1, "missing": 1}
    report = check_suite(suite, results=results, skip="tiny-evidence,flat")
    assert report.ok and report.counts["unsupported"] == 1 and report.filtered >= 1
    with pytest.raises(InputError, match="did you mean 'tiny-evidence'"):
        check_suite(suite, results=results, skip="tiny_evidence")


def test_known_failures_are_excused_only_while_they_are_true(suite, results, tmp_path):
    reply, known = results / f"{FIRST}.json", tmp_path / "known.txt"
    right = reply.read_text()
    reply.write_text('{"error": "overflow"}')
    arguments = "oracle", "check", suite, "--results", results
    lines = run(*arguments, "--format", "failures").out
    assert lines == f"{FIRST} crash  # the engine reports: overflow\n"
    known.write_bytes(f"\ufeff# ours\r\n\r\n\t{lines.strip()}".encode())
    excused = run(*arguments, "--known-failures", known, "--format", "failures")
    assert (excused.status, excused.out) == (0, lines)

    def first_outcome(**options):
        return check_suite(suite, results=results, known_failures=known, **options).verdicts[FIRST].outcome

    for text, outcome in [("{}", "missing"), ('{"unsupported": true}', "stale"), (right, "stale")]:
        reply.write_text(text)
        assert first_outcome() == outcome
    assert check_suite(suite, results=results, known_failures=known, skip=FIRST).ok
    known.write_text("bayes-s1-9999\n")
    assert list(check_suite(suite, results=results, known_failures=known).failures) == ["bayes-s1-9999"]
    known.write_text(f"\n{FIRST} wrnog\n")
    with pytest.raises(InputError, match=r"known.txt:2:15: .* did you mean 'wrong'"):
        first_outcome()


def edit(path, change):
    path.write_text(change(path.read_text()))


@pytest.mark.parametrize(
    "damage",
    [
        lambda case: edit(case.path, lambda text: text.replace('"exact": "', '"exact": "1', 1)),
        lambda case: edit(case.path, lambda text: text.replace('"features": [', '"features": ["loops", ')),
        lambda case: edit(case.path, lambda text: text.replace("exactprob-case/1", "exactprob-case/2")),
        lambda case: edit(case.path, lambda text: text.replace('"files"', '"other"')),
        lambda case: edit(case.path, lambda text: text[:100]),
        lambda case: edit(case.path, lambda text: ""),
        lambda case: edit(case.files["xmlbif"], lambda text: text.replace("0.", "0.0", 1)),
        lambda case: case.model.unlink(),
        lambda case: case.path.unlink(),
    ],
)
def test_a_damaged_case_fails_and_cannot_be_excused(suite, results, tmp_path, damage):
    damage(load_cases(suite)[0])
    (known := tmp_path / "known.txt").write_text(FIRST)
    report = check_suite(suite, results=results, known_failures=known, skip=FIRST)
    assert outcomes(report) == ["damaged", *["pass"] * 5] and not report
    with pytest.raises(InputError, match=FIRST):
        load_cases(suite)


def test_files_as_people_save_them_and_files_beside_them_change_nothing(suite, results):
    for path in [*suite.iterdir(), *results.iterdir()]:
        text = json.dumps(json.loads(path.read_text()), indent="\t", sort_keys=True) if path.suffix == ".json" else ""
        path.write_bytes(("\ufeff" + (text or path.read_text()).rstrip().replace("\n", " \r\n")).encode())
    for name, text in {"package.json": "{}", "notes.json": "// mine", "._case.json": "\0", "README": ""}.items():
        (suite / name).write_text(text)
    assert check_suite(suite, results=results).counts == {"pass": 6}


def test_saved_reports_agree_and_replace_only_reports(suite, results, tmp_path):
    (results / f"{FIRST}.json").write_text('{"error": "<&\\u0000\\ud800>"}')
    (results / "bayes-s1-0001.json").write_text('{"unsupported": true}')
    arguments = "oracle", "check", suite, "--results", results, "--json", tmp_path / "r.json", "--junit"
    assert [run(*arguments, tmp_path / "r.xml").status for _ in range(2)] == [1, 1]
    document = json.loads((tmp_path / "r.json").read_text())
    assert document["counts"] == {"passed": 4, "failed": 1, "unsupported": 1, "known": 0, "filtered": 0}
    tests = ElementTree.parse(tmp_path / "r.xml").findall("testsuite/testcase")
    assert [[part.tag for part in test] for test in tests] == [["failure"], ["skipped"], [], [], [], []]
    (mine := tmp_path / "pom.xml").write_text("<project/>")
    assert run(*arguments, mine).status == 2 and mine.read_text() == "<project/>"


def test_an_interrupted_check_resumes(suite, results, tmp_path):
    def interrupt(stage, done, total):
        if stage == "checking the cases" and done == 4:
            raise TimeLimitError("stopped")

    journal = tmp_path / "journal"
    (results / f"{FIRST}.json").write_text('{"probabilities": [0.987, 0.013]}')
    whole = check_suite(suite, results=results)
    with pytest.raises(TimeLimitError), listening(interrupt):
        check_suite(suite, results=results, resume=journal)
    edit(journal, lambda text: text[:-5])
    with pytest.raises(InputError, match="other options"):
        check_suite(suite, results=results, resume=journal, absolute=1)
    resumed = check_suite(suite, results=results, resume=journal)
    assert resumed.verdicts == whole.verdicts and resumed.notes == ["3 verdicts are from the interrupted run"]
    assert not journal.exists()
    journal.write_text("my notes")
    assert run("oracle", "check", suite, "--results", results, "--resume", journal).status == 2
    assert journal.read_text() == "my notes"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "exactly one of"),
        (["--against", "pgmpy", "--command", "true"], "exactly one of"),
        (["--against", "pgmp"], "did you mean 'pgmpy'"),
        (["--against", "genfer"], "GENFER"),
        (["--command", "no-such-engine {}"], "no such program"),
        (["--command", "'true"], "cannot split"),
        (["--batch", " "], "empty"),
        (["--results", "no-such-folder"], "cannot read the folder"),
        (["--command", "true", "--abs", "nan"], "not a number"),
    ],
)
def test_bad_usage_is_one_message(suite, monkeypatch, arguments, message):
    monkeypatch.delenv("GENFER", raising=False)
    finished = run("oracle", "check", suite, *arguments)
    assert (finished.status, finished.out) == (2, "") and message in finished.err
