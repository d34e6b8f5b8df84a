"""PSI as an engine under test: a case's program in its language, and its expectations read back."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import assert_never

from gmpy2 import mpq

from exactprob.notation.answers import read_value
from exactprob.oracle.cases import Case
from exactprob.oracle.engines import output_of
from exactprob.oracle.replies import NoAnswer
from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import Expression, Operation, Sample, Variable
from exactprob.programs.language.parser import parse_program
from exactprob.support.errors import ExactProbError

# {0}, {1} … stand for the operands. Every variable is real, so a whole number has to be declared as one.
_FORMS = {
    "/": "{0} / {1}",
    "//": "floor({0} / {1})",
    "%": "{0} % {1}",
    "**": "{0} ^ {1}",
    "not": "{0} == 0",
    "if": "if {0} != 0 then {1} else {2}",
    **{name: f"{name}({{0}})" for name in ("abs", "floor", "exp", "log")},
    **{relation: f"{{0}} {relation} {{1}}" for relation in ("==", "!=", "<", "<=")},
    "Binomial": "binomial({0} coerce ℕ, {1})",
    "NegBinomial": "if {0} == 0 then 0 else negBinomial({0} coerce ℕ, {1})",
    "UniformInt": "uniformInt({0} coerce ℤ, {1} coerce ℤ)",
    "Normal": "gauss({0}, {1} ^ 2)",
    "Bernoulli": "flip({0})",
    **{name: f"{name.lower()}({{0}})" for name in ("Poisson", "Geometric", "Exponential")},
    **{name: f"{name.lower()}({{0}}, {{1}})" for name in ("Uniform", "Beta", "Gamma", "Laplace", "Cauchy", "Pareto")},
}
_HYPERGEOMETRIC = """def hypergeometricMOST(total: ℝ, marked: ℝ, drawn: ℝ) {
found := 0: ℝ;
for i in [0..MOST) { if i < drawn { found += flip((marked - found) / (total - i)); } }
return found;
}"""
_UNEVALUATED = re.compile(r"Integrate|Sum|Boole|DiracDelta|Limit")


def _lacks(what: str) -> NoAnswer:
    return NoAnswer("unsupported", f"this adapter cannot write {what} for PSI")


def _name(variable: str) -> str:
    return "v" + variable.encode().hex()


def _value(expression: Expression) -> str:
    if isinstance(expression, Variable):
        return _name(expression.name)
    if isinstance(expression, Sample):
        name, parts = expression.distribution.name, [*map(_value, expression.arguments)]
        if name == "Categorical":
            return f"categorical([{', '.join(parts)}])"
        # PSI's loops need a constant bound.
        if name == "Hypergeometric" and (ends := [own for own in expression.arguments[::2] if isinstance(own, int)]):
            return f"hypergeometric{min(ends)}({', '.join(parts)})"
        if name not in _FORMS:
            raise _lacks(name)
        return f"({_FORMS[name].format(*parts)})"
    if isinstance(expression, Operation):
        return f"({_operation(expression.operator, [*map(_value, expression.operands)])})"
    if not isinstance(expression, int | mpq):
        raise _lacks("an irrational constant")
    return f"({expression})"


def _operation(operator: str, parts: list[str]) -> str:
    if operator in ("+", "*"):
        return f" {operator} ".join(parts)
    if operator in ("and", "or"):
        return (" && " if operator == "and" else " || ").join(f"{part} != 0" for part in parts)
    if operator in ("min", "max"):
        return "".join(f"{operator}({part}, " for part in parts[:-1]) + parts[-1] + ")" * len(parts[1:])
    if operator == "in":
        # As a function, so that a draw in the value is made once.
        return f"((x: ℝ) => {' || '.join(f'x == {part}' for part in parts[1:]) or 'false'})({parts[0]})"
    if operator == "select":
        return f"([{', '.join(parts[1:])}]: ℝ[])[{parts[0]} coerce ℕ]"
    if operator not in _FORMS:
        raise _lacks(operator)
    return _FORMS[operator].format(*parts)


def _lines(block: core.Block) -> Iterator[str]:
    for statement in block:
        match statement:
            case core.Assign(target, value):
                yield f"{_name(target)} = {_value(value)};"
            case core.Observe(condition):
                yield f"observe({_value(condition)} != 0);"
            case core.ObserveValue(Sample(distribution) as quantity, value) if not distribution.is_continuous:
                yield f"observe({_value(quantity)} == {_value(value)});"
            case core.ObserveValue(quantity, value):
                yield f"cobserve({_value(quantity)}, {_value(value)});"
            case core.Require():
                continue
            case core.Branch(arms, otherwise):
                for guard, body in arms:
                    yield from (f"if {_value(guard)} != 0 {{", *_lines(body), "} else")
                yield from ("{", *_lines(otherwise), "}")
            case core.Repeat(count, body):
                yield from (f"repeat {count} {{", *_lines(body), "}")
            case core.While() | core.Normalize():
                raise _lacks(f"`{type(statement).__name__.lower()}`")
            case _:
                assert_never(statement)


def psi_text(program: core.Program, results: str) -> str:
    """A program that returns `results`, in which {x} stands for the result of this one."""
    names = dict.fromkeys([*program.returned, *sorted(core.reads(program.body)), *core.targets(program.body)])
    lines = [*(f"{_name(name)} := 0: ℝ;" for name in names), *_lines(program.body)]
    urns = [_HYPERGEOMETRIC.replace("MOST", n) for n in sorted({*re.findall(r"hypergeometric(\d+)", "".join(lines))})]
    return "\n".join([*urns, "def main() {", *lines, f"return {results.format(x=_name(program.returned[0]))};", "}\n"])


def psi_reply(binary: str, case: Case) -> dict[str, object]:
    """PSI gives unnormalised expectations. A continuous result's are asked for one by one, which it finds easier."""
    program, values = parse_program(case.text), list(case.expected["masses"])
    asked = ["1", "{x}", "{x} * {x}", *(f"{{x}} == {value}" for value in values)]
    questions = [f"({', '.join(asked)})"] if values else asked
    evidence, first, second, *masses = (x for own in questions for x in _expectations(binary, psi_text(program, own)))
    if evidence == 0:
        return {"error": "the evidence is 0"}
    mean, variance = first / evidence, second / evidence - (first / evidence) ** 2
    shares = {value: mass / evidence for value, mass in zip(values, masses, strict=True)}
    return {"evidence": evidence, "mean": mean, "variance": variance, "masses": shares}


def _expectations(binary: str, text: str) -> list[mpq]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "case.psi")).write_text(text, encoding="utf-8")
        options = "--expectation", "--raw", "--nonormalize", "--mathematica"
        printed = output_of([binary, *options, os.fspath(path)]).strip()
    if found := _UNEVALUATED.search(printed):
        raise NoAnswer("unsupported", f"PSI's answer holds an unevaluated {found[0]}")
    plain = re.sub(r"\b(Pi|Log|Erf|Abs)\b", lambda word: word[0] if word[0] == "Abs" else word[0].lower(), printed)
    parts = plain.translate(str.maketrans("[]", "()"))
    try:
        return [read_value(part) for part in (parts[1:-1].split(",") if "," in parts else [parts])]
    except ExactProbError as error:
        raise NoAnswer("malformed", str(error)) from None
