"""Figures 1 to 3 of the GL2U paper: a credal network, its binarization and its decision-theoretic specification."""

from pathlib import Path

import exactprob as ep
from papers.markdown import table


def example() -> ep.Network:
    """X1 → X2 and both → X3. The paper gives no numbers, only that each set has as many vertices as states."""
    skeleton = ep.Network(
        [
            ep.Variable("X1", 2, rows=[1, 0]),
            ep.Variable("X2", 4, ["X1"], rows=[[1, 0, 0, 0]] * 2),
            ep.Variable("X3", 4, ["X1", "X2"], rows=[[1, 0, 0, 0]] * 8),
        ]
    )
    # On two states, only two of the four points drawn for each set are vertices.
    return ep.random_sets(skeleton, vertices=4, seed=0)


def run(out: Path, quick: bool) -> None:
    network = example()
    controlled, names = ep.dts(network)
    controls = [control for (control,) in names.controls.values()]
    network.plot(out / "gl2u-figure-1.png", title="A credal network")
    ep.binarization(network).network.plot(out / "gl2u-figure-2.png", title="Its binarization")
    controlled.plot(out / "gl2u-figure-3.png", title="Its decision-theoretic specification", squares=controls)

    exact = ep.exact_binarization(network)
    rows = []
    for target, evidence in (
        [("X1", {"X3": "0"}), ("X2", {})] if quick else [("X1", {"X3": "0"}), ("X2", {"X3": "0"}), ("X3", {})]
    ):
        before, after = ep.query(network, target, evidence), exact.query(target, evidence)
        given = "".join(f" given {name} = {state}" for name, state in evidence.items())
        for state in network[target].states:
            old, new = before[state], after[state]
            equal = old.guarantee == new.guarantee == "tight" and (old.lower, old.upper) == (new.lower, new.upper)
            rows.append(
                [
                    f"{target} = {state}{given}",
                    f"{float(old.lower):.6f}",
                    f"{float(old.upper):.6f}",
                    "yes" if equal else "no",
                ]
            )
    sizes = ", ".join(str(controlled[control].size) for control in controls)
    (out / "gl2u-example.md").write_text(
        f"The control nodes have {sizes} states. Corollary 1, with the bounds compared as rationals:\n\n"
        + table(["Probability of", "Lower", "Upper", "Equal on the exact binarization"], rows),
        encoding="utf-8",
    )
