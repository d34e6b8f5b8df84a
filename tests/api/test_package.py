"""The public names, and the package's manners as a library."""

import inspect
import pickle
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import nbclient
import nbformat
import pytest

import exactprob as ep
from exactprob.cli.main import COMMANDS, exactprob
from tests.api.commands import run, run_process
from tests.api.test_infer import GAMMA, IMPRECISE, THINNING, UNSOLVED
from tests.api.test_query import rain

ROOT = Path(__file__).parents[2]

GLOBAL_STATE = f"""
import decimal, gc, os, random, signal, sys, warnings
import flint, gmpy2, matplotlib, mpmath, numpy, sympy
from sympy.core.parameters import global_parameters

def state():
    context = gmpy2.get_context()
    return (
        flint.ctx.prec, flint.ctx.cap, flint.ctx.threads, context.precision, context.round, mpmath.mp.prec,
        decimal.getcontext().prec, sys.get_int_max_str_digits(), sys.getrecursionlimit(), numpy.geterr(),
        random.getstate(), str(numpy.random.get_state()), gc.isenabled(), gc.get_threshold(), dict(os.environ),
        global_parameters.evaluate, signal.getsignal(signal.SIGINT), list(warnings.filters), 0.1 + 0.2,
        dict(dict.items(matplotlib.rcParams)), "matplotlib.pyplot" in sys.modules,
    )

flint.ctx.prec, flint.ctx.cap = 20, 3
before = state()
import exactprob as ep
for mode in ("exact", "certified", "float"):
    assert "0.00416254405654" in str(ep.infer({THINNING!r}, mode=mode))
    ep.infer({UNSOLVED!r}, mode=mode, unroll=2).to_json()
    ep.query(ep.random_network(6, shape="multi", seed=1), mode=mode).to_latex()
ep.infer({GAMMA!r}).plot()
ep.infer({IMPRECISE!r}).to_latex()
ep.infer("X ~ Bernoulli(1/2); loop 6000 {{ observe 1 ~ Bernoulli(1/7); }} return X").to_json(full=True)
ep.query(ep.random_network(6, shape="multi", seed=1), method="gl2u", mode="float")
try:
    ep.infer("X ~ Poisson(1); observe X < 0; return X", mode="certified")
except ep.ImpossibleEvidenceError:
    assert state() == before
else:
    raise AssertionError
"""


def python(script, **options):
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, **options)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


def test_every_public_name_is_there_and_explains_itself():
    names = {}
    exec("from exactprob import *", names)
    assert names.keys() - {"__builtins__"} == set(ep.__all__) <= set(dir(ep))
    assert [name for name in ep.__all__ if not inspect.getdoc(names[name])] == []
    assert not hasattr(ep, "nothing")


def test_the_manual_lists_every_public_name_and_option():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in ep.__all__ if not re.search(rf"`(ep\.)?{name}\b", page)] == []
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    flags = [
        opt for name in ("infer", "query") for param in exactprob.get_command(None, name).params for opt in param.opts
    ]
    assert [flag for flag in flags if flag.startswith("--") and not re.search(rf"`{flag}[ `]", page)] == []


@pytest.mark.parametrize(
    ("command", "spared"),
    [
        ("infer examples/thinning.sgcl", "numpy sympy psutil"),
        ("infer examples/monty_hall.py", "numpy sympy psutil"),
        ("query examples/sprinkler.json --target Rain --evidence Grass=wet", "flint sympy psutil"),
        ("convert examples/commute.bif {}/commute.json", "flint numpy sympy psutil"),
    ],
)
def test_a_plain_command_imports_no_library_that_it_can_do_without(command, spared, tmp_path):
    spared = spared.split()[: None if sys.platform == "linux" else -1]
    words = [word.format(tmp_path) for word in command.split()]
    block = f"import sys; sys.modules.update(dict.fromkeys({spared})); from exactprob.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", block, *words], cwd=Path(__file__).parents[2], check=True)


def test_importing_is_lazy_and_the_first_rational_is_safe_to_give_to_sympy():
    python(
        "import sys, exactprob as ep\n"
        "assert not {'sympy', 'gmpy2', 'flint'} & set(sys.modules)\n"
        "third = ep.infer('X ~ Bernoulli(1/3); return X').mean\n"
        "assert 'sympy' not in sys.modules\n"
        "import sympy\n"
        "assert sympy.exp(-18) * third == sympy.exp(-18) / 3 and sympy.sympify(third).is_Rational"
    )


@pytest.mark.parametrize("imports", ["sympy, pickle", "pickle"])
def test_an_unpickled_result_is_safe_to_give_to_sympy(imports):
    script = f"import sys, {imports}; post = pickle.load(sys.stdin.buffer); import sympy; "
    script += "print(post.mean * sympy.Symbol('x'))"
    assert python(script, input=pickle.dumps(ep.infer("X ~ Bernoulli(1/3); return X"))) == "x/3\n"


def test_global_state_is_left_as_it_was_found():
    python(GLOBAL_STATE)


def test_results_pickle_into_a_fresh_process():
    posteriors = [ep.infer(THINNING, mode=mode) for mode in ("exact", "certified", "float")]
    answer = ep.query(rain(), "Rain", {"Grass": "wet"})
    results = [*posteriors, ep.infer(IMPRECISE), ep.infer(UNSOLVED, unroll=2), answer, answer["yes"]]
    unread = pickle.dumps(results)
    texts = "".join(result.to_csv() for result in results)
    script = "import pickle, sys; print(end=''.join(r.to_csv() for r in pickle.load(sys.stdin.buffer)))"
    assert python(script, input=unread) == python(script, input=pickle.dumps(results)) == texts


@pytest.mark.parametrize(
    "call",
    [
        lambda: ep.infer(THINNING, mod="float"),
        lambda: ep.infer(THINNING, mode="floats"),
        lambda: ep.infer(THINNING, digits="5"),
        lambda: ep.infer(THINNING, settings={"p": 1}),
        lambda: ep.infer(THINNING, data={"counts": [1]}),
        lambda: ep.infer(THINNING.encode()),
        lambda: ep.infer(THINNING).mass([1]),
        lambda: ep.infer(THINNING).to_json(digit=3),
        lambda: ep.infer(THINNING).to_json(digits=0),
        lambda: ep.infer(THINNING).to_json(events="X > 3"),
        lambda: ep.infer(THINNING).to_json(full="no"),
        lambda: ep.query(rain(), "Rain", evidence={"grass": "wet"}),
        lambda: ep.query(rain(), "Rain", evidence=[("Grass", "wet")]),
        lambda: ep.query(rain(), "Rain")["maybe"],
        lambda: ep.query(rain(), "Rain").to_csv(gf=True),
        lambda: ep.query("net.json", "Rain"),
    ],
)
def test_a_wrong_key_or_type_raises(call):
    with pytest.raises((TypeError, ep.InputError)):
        call()


def test_help_and_version():
    listing = run("--help")
    assert listing.status == 0 and all(name in listing.out for name in COMMANDS)
    assert ep.__version__ in run_process("--version").out
    assert run().status == 2 and "did you mean 'infer'?" in run("inffer").err


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert {"text/html", "image/png"} <= {kind for output in outputs for kind in output.get("data", ())}
    assert [output for output in outputs if output.get("name") == "stderr"] == []


def test_every_folder_of_the_source_is_packaged():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in setup["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert set(setup["packages"]) == found
