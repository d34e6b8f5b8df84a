"""An engine's reply: the documented JSON object, or the same thing in Python."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from gmpy2 import mpq

from exactprob.exact.rationals import to_rational
from exactprob.exact.values import FloatValue, Value
from exactprob.oracle.cases import DIGITS, MOMENTS, Case
from exactprob.oracle.documents import parse_json
from exactprob.support.errors import InputError, suggestion

CLAIMS = ("tight", "inner", "outer")

_OWN_FORMAT = "exactprob-result/1"
# Typed languages write every field of a record, with one of these in those that are not in use.
_NOTHING = (None, False, "", "0")
_NOT_FINITE = re.compile(r"[+-]?(s?nan|inf|infinity|oo)", re.IGNORECASE)


class NoAnswer(Exception):
    """A reply has no numbers to compare. `outcome` is the verdict's."""

    def __init__(self, outcome: str, message: str) -> None:
        super().__init__(outcome, message)
        self.outcome, self.message = outcome, message


def parse_reply(text: str) -> object:
    """Numbers stay text, so that each is later read exactly as it was written."""
    if not text.strip():
        raise NoAnswer("missing", "the reply is empty")
    try:
        return parse_json(text, "reply", number=str)
    except InputError as error:
        raise NoAnswer("malformed", f"{error}; it begins {text.strip()[:60]!r}") from None


def checked_reply(case: Case, reply: object) -> Mapping[str, object]:
    """A reply that offers an answer to this case."""
    if reply is None:
        raise NoAnswer("missing", "there is no reply")
    if not isinstance(reply, Mapping):
        raise NoAnswer("malformed", f"a reply must be an object with named parts, not {reply!r:.60}")
    if reply.get("format") == _OWN_FORMAT and isinstance(bounds := reply.get("bounds"), Mapping):
        if reply.get("given", evidence := case.query.get("evidence")) != evidence:
            raise NoAnswer("malformed", f"the reply is given {reply['given']!r:.80}, which is not the case's evidence")
        claim = reply.get("guarantee")
        return {"bounds": bounds.get(case.query.get("target")), "claim": claim if claim in CLAIMS else "tight"}
    if reply.get("id", case.id) != case.id:
        raise NoAnswer("malformed", f"the reply is for the case {reply['id']!r:.80}")
    if reply.get("error") not in _NOTHING:
        raise NoAnswer("crash", f"the engine reports: {reply['error']!s:.300}")
    if (reason := reply.get("unsupported")) not in _NOTHING:
        raise NoAnswer("unsupported", "" if reason is True else f"{reason!s:.300}")
    if (claim := reply.get("claim", "tight")) not in CLAIMS:
        raise NoAnswer("malformed", f"the claim {claim!r:.40} is not one of {', '.join(CLAIMS)}")
    return reply


def label(place: Sequence[str]) -> str:
    if len(place) > 1 and place[0] in MOMENTS:
        return f"{place[0]} of {place[1]}"
    return f"P({place[1]})" if len(place) > 1 else place[0]


def entries(case: Case, reply: Mapping[str, object], places: Sequence[tuple[str, ...]]) -> list[object]:
    """What the reply gives at each place of `Case.truths`."""
    tables: dict[str, Mapping[str, object]] = {}
    if case.kind == "posteriors":
        marginals = _table(_member(reply, "marginals", '"samples" or "marginals"'), "marginals", None)
        moments = {name: _table(_member(marginals, name, f"marginal of {name}"), name, MOMENTS) for _, name in places}
        return [_member(moments[name], part, label((part, name))) for part, name in places]
    if case.kind != "programs":
        tables["states"] = _state_table(case.query["states"], reply)
    elif any(part == "masses" for part, *_ in places):
        tables["masses"] = _table(_member(reply, "masses", "masses"), "masses", case.query.get("values"))
    return [_member(tables.get(place[0], reply), place[-1], label(place)) for place in places]


def _member(members: Mapping[str, object], key: str, name: str) -> object:
    if members.get(key) is None:
        raise NoAnswer("missing", f"the reply gives no {name}")
    return members[key]


def _state_table(states: Sequence[str], reply: Mapping[str, object]) -> Mapping[str, object]:
    given = [key for key in ("probabilities", "bounds") if reply.get(key) is not None]
    if not given:
        raise NoAnswer("missing", 'the reply has neither "probabilities" nor "bounds"')
    if len(given) > 1:
        raise NoAnswer("malformed", 'the reply has both "probabilities" and "bounds"')
    table = _table(reply[given[0]], given[0], states)
    for state in sorted(table.keys() - set(states)):
        raise NoAnswer("malformed", f"the target has no state {state[:80]!r}{suggestion(state, states)}")
    return table


def _table(given: object, name: str, keys: Sequence[str] | None) -> Mapping[str, object]:
    """Entries by name, from an object or from a list in the order of `keys`, which are 0, 1, … if None."""
    given = _plain(given)
    if isinstance(given, Mapping) and len(table := {str(key): entry for key, entry in given.items()}) == len(given):
        return table
    if not isinstance(given, list | tuple):
        raise NoAnswer("malformed", f'"{name}" must be a list, or an object with each key once, not {given!r:.60}')
    if keys is not None and len(given) > len(keys):
        raise NoAnswer("malformed", f'"{name}" has {len(given)} entries for {len(keys)} states')
    return dict(zip(keys or map(str, range(len(given))), given, strict=False))


def _plain(given: object) -> object:
    """A pandas Series as a dict, which keeps its labels, and a NumPy array or scalar as lists of floats."""
    if hasattr(given, "to_dict"):
        return given.to_dict()
    return given.tolist() if hasattr(given, "tolist") else given


def ends(entry: object, name: str) -> tuple[mpq, mpq]:
    """The lower and upper end of an entry. A single number is both."""
    entry = _plain(entry)
    if hasattr(entry, "lower_value") and hasattr(entry, "lower") and hasattr(entry, "upper"):
        entry = entry.lower, entry.upper
    elif isinstance(entry, Mapping) and not entry.keys().isdisjoint(("lower", "upper")):
        entry = _member(entry, "lower", f"lower {name}"), _member(entry, "upper", f"upper {name}")
    if not isinstance(entry, list | tuple):
        return (number := _number(entry, name)), number
    if len(entry) != 2:
        raise NoAnswer("malformed", f"{name} has {len(entry)} ends; give a number, or a lower and an upper one")
    return _number(entry[0], name), _number(entry[1], name)


def _number(entry: object, name: str) -> mpq:
    if isinstance(entry, FloatValue):
        entry = entry.number
    elif isinstance(entry, Value):
        entry = {"exact": entry.text(), "decimal": entry.decimal(2 * DIGITS)}
    if isinstance(entry, Mapping) and "decimal" in entry:
        is_fraction = re.fullmatch(r"-?[0-9]+(/[0-9]+)?", str(entry.get("exact")))
        entry = entry["exact" if is_fraction else "decimal"]
    if getattr(entry, "is_number", False) and hasattr(entry, "evalf") and not getattr(entry, "is_Rational", False):
        entry = str(entry.evalf(2 * DIGITS))
    if isinstance(entry, float) and not math.isfinite(entry):
        entry = str(entry)
    if isinstance(entry, str) and _NOT_FINITE.fullmatch(entry.strip()):
        raise NoAnswer("nan", f"{name} is {entry}")
    try:
        return to_rational(entry)
    except (InputError, TypeError):
        raise NoAnswer("malformed", f"{name} is not a number that can be read: {entry!r:.60}") from None
