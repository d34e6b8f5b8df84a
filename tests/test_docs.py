"""Runs the examples of each page of the manual from top to bottom, in a folder that holds a copy of examples/.

python   is executed, and pycon is a doctest; a page's blocks share their names.
console  has `$ command` lines, each with its output if that is to be compared. `...` matches anything.
sh       has commands, of which those that set up or measure the project are left out.
title=   in a block's first line writes the block to that file. A whole sgcl program without one is inferred.

A command must end with status 0, or with the N of a closing `# exit status N`.
"""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import exactprob
from tests.api.commands import Finished, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
SET_UP = re.compile(
    r"(\.venv/bin/)?((make|pip|git|cd|export|source|\.) |python3? -m (venv|pip|benchmarks\.|papers)|\w+=|#)"
)


def finish(command):
    words = shlex.split(command, comments=True)
    if words[0] == "exactprob" and not any(re.search(r"^[|<>&;]|^2>|\*\.", word) for word in words):
        return run(*words[1:])
    environment = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    process = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", env=environment)
    return Finished(process.returncode, process.stdout, process.stderr)


def check_command(command, shown=""):
    if not command.strip() or SET_UP.match(command):
        return
    stated = re.search(r"# exit status (\d+)$", command)
    finished = finish(command.removeprefix(".venv/bin/"))
    output = finished.out + finished.err
    assert finished.status == (int(stated[1]) if stated else 0), f"$ {command}\n{output}"
    if shown.strip():
        assert doctest.OutputChecker().check_output(shown, output, FLAGS), f"$ {command}\n{output}"


def check_block(language, text, names, where):
    if language == "python":
        exec(compile(text, where, "exec"), names)
    elif language == "pycon":
        examples = doctest.DocTestParser().get_doctest(text, names, where, None, 0)
        assert not doctest.DocTestRunner(optionflags=FLAGS).run(examples, clear_globs=False).failed, where
        names.update(examples.globs)
    elif language == "console":
        for entry in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            check_command(*entry.split("\n", 1))
    elif language == "sh":
        for command in text.replace("\\\n", " ").splitlines():
            check_command(command)
    elif language == "json":
        json.loads(text)
    elif language == "sgcl" and "return" in text:
        assert exactprob.infer(text).evidence != 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_do_what_it_says(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, title, content = block.groups()
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(content, encoding="utf-8")
        else:
            line = text.count("\n", 0, block.start()) + 1
            check_block(language, content, names, f"{page.name}:{line}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("language", "text"),
    [("console", "$ exactprob --version\nsomething else\n"), ("sh", "exactprob nothing\n"), ("pycon", ">>> 1\n2\n")],
)
def test_a_wrong_example_is_noticed(language, text):
    with pytest.raises(AssertionError):
        check_block(language, text, {}, "example")
