"""`exactprob decide`: the actions that a decision rule keeps."""

from __future__ import annotations

from functools import partial

import click
from gmpy2 import mpq

from exactprob.cli.analyses import Output, analyse, output_options, rule_option
from exactprob.cli.givens import Given, given_options
from exactprob.cli.sources import Source, source_argument
from exactprob.credal.analyses.decisions import Decision, decide
from exactprob.credal.analyses.rules import Rule
from exactprob.credal.inference.query import DEFAULT_TIME_LIMIT
from exactprob.credal.network import Network
from exactprob.notation.csv_files import number_in
from exactprob.notation.tables import Column, Table, read_table
from exactprob.support.errors import InputError, Place


@click.command(short_help="Choose among actions, given their utilities.")
@source_argument()
@click.argument("utilities", metavar="UTILITIES.csv")
@rule_option
@given_options()
@output_options(DEFAULT_TIME_LIMIT)
def command(source: Source, utilities: str, rule: Rule, given: Given, output: Output) -> None:
    """The actions that a decision rule keeps, in the network NET.

    UTILITIES.csv has a column for each variable that matters and one for each action, and a row for each joint state.
    """
    analyse(source, partial(_decided, utilities, rule, given), output)


def _decided(path: str, rule: Rule, given: Given, network: Network) -> Decision:
    table = read_table(path, list(network))
    variables = table.columns_for(network)
    actions = [table.column(column.heading) for column in table.columns if column not in variables.values()]
    if not variables or not actions:
        raise InputError("the utilities need a column for a variable, and one for each action", Place(path))
    codes = [_states(table, column, network[name].states) for name, column in variables.items()]
    rows: dict[tuple[str, ...], int] = {}
    for row, states in enumerate(zip(*codes, strict=True)):
        if rows.setdefault(states, row) != row:
            raise InputError(f"rows {rows[states] + 1} and {row + 1} are for the same states", table.place(row))
    utilities = {c.heading: {states: _number(table, row, c) for states, row in rows.items()} for c in actions}
    findings, do = given.findings(network), given.interventions(network)
    return decide(network, list(variables), utilities, findings, rule=rule, do=do, time_limit=None)


def _states(table: Table, column: Column, states: tuple[str, ...]) -> list[str]:
    codes = table.checked_codes(column, states)
    if gaps := [row for row, code in enumerate(codes) if code < 0]:
        raise table.error(gaps[0], column, "the state is missing")
    return [states[code] for code in codes]


def _number(table: Table, row: int, column: Column) -> mpq:
    try:
        number = number_in(column.cells[row] or "", table.separator)
    except InputError as error:
        raise table.error(row, column, f"{error.cause}; each column that names no variable is an action") from None
    if number is None:
        raise table.error(row, column, "the utility is missing")
    return number
