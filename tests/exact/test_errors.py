import pickle

import pytest

from exactprob.support.errors import (
    ImpossibleEvidenceError,
    InputError,
    LimitError,
    MissingExtraError,
    Place,
    require,
    suggestion,
)


@pytest.mark.parametrize(("offset", "place"), [(0, "f:1:1"), (2, "f:1:3"), (3, "f:2:1"), (5, "f:2:3")])
def test_lines_and_columns_count_from_one(offset, place):
    assert str(Place.at("ab\ncd", offset, "f")) == place


def test_an_error_keeps_its_first_place_and_its_kind():
    error = ImpossibleEvidenceError("no").locate(Place(None, 2, 3)).locate(Place("other"))
    assert isinstance(error, ImpossibleEvidenceError) and str(error) == "<input>:2:3: no"


@pytest.mark.parametrize(("kind", "status"), [(InputError, 2), (MissingExtraError, 2), (LimitError, 3)])
def test_errors_cross_processes_whole(kind, status):
    error = pickle.loads(pickle.dumps(kind("cause", Place("f", 1))))
    assert (type(error), str(error), error.exit_status) == (kind, "f:1: cause", status)


def test_suggestions():
    assert suggestion("POISON", ["Poisson", "Gamma"]) == "; did you mean 'Poisson'?"
    assert suggestion("zzz", ["Poisson", "Gamma"]) == ""


def test_a_missing_extra_names_the_install_command():
    with pytest.raises(MissingExtraError, match=r"absent_library is not installed.*pip install .*\[plot\]"):
        require("absent_library.part", "plot")
