import pickle
from dataclasses import field, replace

from exactprob.support.records import record


@record
class Placed:
    line: int = field(default=0, compare=False, repr=False, kw_only=True)


@record
class Named(Placed):
    name: str


@record
class Renamed(Placed):
    name: str


def test_a_record_is_its_class_and_its_compared_fields():
    named = Named("x", line=3)
    assert {named, Named("x"), pickle.loads(pickle.dumps(named))} == {replace(Named("y"), name="x")}
    assert named not in (Named("y"), Renamed("x"), Placed(), "x")
    assert Placed(line=1) == Placed(line=2)
    assert repr(named) == "Named(name='x')"
