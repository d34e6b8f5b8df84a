"""Install the package in a clean environment, and run both main jobs from a folder with a user's own modules.

    python tests/check_install.py [--python PYTHON] [SOURCE]

SOURCE is anything that pip installs, such as a git URL. Without it, a wheel is built from the source distribution.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
USERS_MODULES = ("api", "credal", "exact", "notation", "programs", "support")
PROGRAM = "X ~ Poisson(20); Y ~ Binomial(X, 0.1); observe Y = 2; return X"
MODEL = """
from exactprob.models import Beta, Binomial, model, observe

@model
def coin(heads=7):
    bias = Beta(1, 1)
    observe(Binomial(10, bias) == heads)
    return bias
"""
SCRIPT = f"""
import importlib.resources, credal, exactprob as ep
assert credal.OWNER == "user"
assert importlib.resources.files(ep).joinpath("py.typed").is_file()
from exactprob import *
assert str(ep.infer({PROGRAM!r}).mass(10)) == "9565938*exp(-18)/35"
from coin import coin
assert str(ep.infer(coin(heads=2)).mean) == "1/4" and ep.infer(coin).interval()[0].lower > 0.39
rain = ep.Variable("Rain", ["yes", "no"], rows={{"yes": (0.4, 0.5), "no": (0.5, 0.6)}})
grass = ep.Variable("Grass", ["wet", "dry"], ["Rain"], rows=[[[0.8, 0.2], [0.9, 0.1]], [[0.1, 0.9], [0.2, 0.8]]])
ep.write_network(ep.Network([rain, grass]), "rain.json")
assert str(ep.query(ep.read_network("rain.json"), "Rain", {{"Grass": "wet"}})["yes"].lower) == "8/11"
"""


def run(*command, folder, status=0):
    process = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert process.returncode == status, f"{command} ended with {process.returncode}:\n{process.stdout}{process.stderr}"
    return process.stdout if status == 0 else process.stderr


def built_wheel(folder):
    # From a copy, so that nothing left by an earlier build can stand in for a file that is not packaged.
    shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info"))
    run(sys.executable, "-m", "build", "--outdir", "dist", "source", folder=folder)
    return next((folder / "dist").glob("*.whl"))


def check(python, source, folder):
    run(python, "-m", "venv", "environment", folder=folder)
    tools = folder / "environment" / "bin"
    run(tools / "python", "-m", "pip", "install", "--only-binary", ":all:", source, folder=folder)
    (home := folder / "home").mkdir()
    for name in USERS_MODULES:
        (home / f"{name}.py").write_text('OWNER = "user"\n')
    (home / "thinning.sgcl").write_text(PROGRAM)
    (home / "coin.py").write_text(MODEL)
    run(tools / "python", "-c", SCRIPT, folder=home)
    for command in ([tools / "exactprob"], [tools / "python", "-m", "exactprob"]):
        answer = json.loads(run(*command, "infer", "thinning.sgcl", "--format", "json", folder=home))
        assert answer["masses"]["10"]["exact"] == "9565938*exp(-18)/35"
        assert json.loads(run(*command, "infer", "coin.py", "--format", "json", folder=home))["mean"]["exact"] == "2/3"
        answer = json.loads(run(*command, "query", "rain.json", "--evidence=Grass=wet", "--format=json", folder=home))
        assert answer["bounds"]["Rain"]["yes"]["upper"]["exact"] == "9/10"
    assert "verify" in run(tools / "exactprob", "--help", folder=home)
    run(tools / "exactprob", "verify", "2u", "--random", "3", folder=home)
    refusal = run(tools / "exactprob", "infer", "thinning.sgcl", "--plot", "masses.png", folder=home, status=2)
    assert "pip install" in refusal and "[plot]" in refusal


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", nargs="?")
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check(arguments.python, arguments.source or built_wheel(Path(scratch)), Path(scratch))
    print("The installed package works.")
