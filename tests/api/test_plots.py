"""Pictures are checked by what they hold, and by the rule that no two labels overlap."""

import math
import sys
from itertools import combinations

import numpy
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

import exactprob as ep
from tests.api.commands import run
from tests.api.test_infer import COINS, GAMMA, IMPRECISE, THINNING, UNSOLVED
from tests.api.test_query import rain


def heights(figure):
    return {round(bar.get_center()[0]): bar.get_height() for bar in figure.axes[0].patches}


def assert_labels_are_apart(figure):
    figure.draw_without_rendering()
    (ax,) = figure.axes
    labels = [*ax.texts, ax.title, *(ax.get_yticklabels() if ax.axison else [])]
    boxes = [label.get_window_extent() for label in labels if label.get_text()]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())


def test_bars_are_the_masses():
    assert heights(ep.infer(THINNING).plot())[10] == pytest.approx(9565938 * math.exp(-18) / 35)


def test_enclosed_masses_show_both_ends():
    posterior = ep.infer(UNSOLVED, unroll=2)
    at_zero = sorted(bar.get_height() for bar in posterior.plot().axes[0].patches if round(bar.get_center()[0]) == 0)
    assert at_zero[0] <= 1 <= at_zero[-1]


def test_joint_masses():
    assert ep.infer(COINS).plot().axes[0].images[0].get_array()[1, 2] == 1 / 8


def test_a_density():
    points = ep.infer(GAMMA).plot().axes[0].collections[0].get_paths()[0].vertices
    assert all(y == pytest.approx(4**4 / 6 * x**3 * math.exp(-4 * x)) for x, y in points if y)
    assert points[:, 1].max() > 0.89


def test_results_against_a_parameter():
    x, y = ep.infer(IMPRECISE).plot().axes[0].lines[1].get_data()
    assert (x[0], x[-1]) == (0.2, 0.9) and y == pytest.approx([3 * p * (1 - p) ** 2 for p in x])
    x, y = (
        ep.infer("param r; X ~ Poisson(r); observe X = 0; return X")
        .plot(of="evidence", span=(0, 5))
        .axes[0]
        .lines[0]
        .get_data()
    )
    assert x[-1] == 5 and y == pytest.approx([math.exp(-r) for r in x])


def test_bounds_against_a_parameter():
    network = ep.contaminate(rain(), "eps", parameters={"eps": (0, 0.2)})
    x, y = ep.query(network, "Rain", {"Grass": "wet"})["yes"].plot().axes[0].lines[0].get_data()
    assert y[-1] == pytest.approx(
        float(ep.query(network.substitute({"eps": x[-1]}), "Rain", {"Grass": "wet"})["yes"].lower)
    )


def test_intervals_with_names_that_look_like_mathematics():
    figure = ep.query(rain((r"$\oops$", "n" * 200)), evidence={"Grass": "wet"}).plot()
    assert list(figure.axes[0].collections[0].get_segments()[0][:, 0]) == pytest.approx([8 / 11, 0.9])
    assert_labels_are_apart(figure)


def test_a_credal_set_in_its_triangle():
    figure = ep.CredalSet([[1, 0, 0], [0, 0.5, 0.5]]).plot(states=["sun", "rain", "snow"])
    assert sorted(figure.axes[0].lines[-1].get_xdata()) == [0, 0.75]
    assert_labels_are_apart(figure)


@pytest.mark.parametrize("seed", range(3))
def test_in_a_graph_nothing_overlaps_and_no_arc_crosses_a_node(seed):
    network = ep.random_network(14, shape="multi", seed=seed)
    figure = network.plot(title="A title")
    assert_labels_are_apart(figure)
    boxes, arcs = (
        [p for p in figure.axes[0].patches if isinstance(p, kind)] for kind in (FancyBboxPatch, FancyArrowPatch)
    )
    assert (len(boxes), len(arcs)) == (14, network.graph.number_of_edges())
    for arc in arcs:
        points = [point for curve, _ in arc.get_path().iter_bezier() for point in curve(numpy.linspace(0, 1, 20))]
        assert sum(box.get_bbox().count_contains(points) > 0 for box in boxes) <= 2


def test_a_large_graph_becomes_dots():
    assert len(ep.random_network(400, shape="chain", seed=0).plot().axes[0].lines[0].get_xdata()) == 400


def test_drawing_on_the_users_axes():
    ax = Figure().add_subplot()
    assert rain().plot(ax=ax, positions={"Rain": (0, 0), "Grass": (1, 0)}, squares=["Rain"]) is ax.figure


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: ep.infer(THINNING).plot(of="mass"), ep.InputError, "did you mean 'masses'"),
        (lambda: ep.infer(THINNING).plot(of="mean"), ep.InputError, "one number"),
        (lambda: ep.infer(THINNING).plot(colour="red"), TypeError, "colour"),
        (lambda: ep.infer("param n; param p; X ~ Poisson(n*p); return X").plot(), ep.InputError, "one parameter"),
        (lambda: rain().plot(positions={"Rain": (0, 0)}), ep.InputError, "no place for the variable 'Grass'"),
        (lambda: rain().plot("graph"), ep.InputError, "must end in"),
    ],
)
def test_what_cannot_be_drawn(draw, error, message):
    with pytest.raises(error, match=message):
        draw()


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_command_line_saves_a_picture(tmp_path, name, start):
    ep.write_network(rain(), tmp_path / "net.json")
    assert run("query", tmp_path / "net.json", "--plot", tmp_path / name).status == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_jupyter_gets_formulas_tables_and_pictures():
    assert r"$\frac{9565938}{35 e^{18}}$" in ep.infer(THINNING)._repr_html_()
    result = ep.query(rain(), "Rain")
    for subject in (result, result["yes"], rain(), rain().row("Rain")):
        assert "<table>" in (html := subject._repr_html_()) and "<img" in html


def test_without_matplotlib_tables_still_show_and_pictures_name_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "<img" not in rain()._repr_html_()
    with pytest.raises(ep.MissingExtraError, match=r"pip install .*\[plot\]"):
        rain().plot()


def test_labels_round_outward_and_titles_are_whole():
    names = [f"A rather long finding {i}" for i in range(6)]
    root = ep.Variable("X", 2, rows={0: (0.0955067, 0.3773273), 1: (0, 1)})
    network = ep.Network([root, *(ep.Variable(name, 2, rows=[0.5, 0.5]) for name in names)])
    figure = ep.query(network, "X", dict.fromkeys(names, "1")).plot()
    (ax,) = figure.axes
    assert ax.texts[0].get_text() == "0.0955 to 0.3774"
    assert all(name in ax.get_title().replace("\n", " ") for name in names)
    figure.draw_without_rendering()
    assert all(figure.bbox.contains(*corner) for corner in ax.title.get_window_extent().corners())
