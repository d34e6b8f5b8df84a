"""python -m papers [--quick] [--out DIR] [PART]...

Each part is a module with a function `run(out: Path, quick: bool)`, which writes its files into `out`.
"""

import argparse
import importlib
import time
from pathlib import Path

PARTS = [
    "example_network",
    "accuracy",
    "accuracy_by_states",
    "scaling",
    "theorems",
    "crepo",
    "worked_examples",
    "small_benchmarks",
    "large_models",
    "monte_carlo",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m papers", description="Rebuild the results of the two papers.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="do every part on a small scale")
    parser.add_argument("--out", type=Path, default=Path("build/papers"), metavar="DIR", help="default: %(default)s")
    arguments = parser.parse_args()
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {arguments.out}: {error.strerror}")
    for part in arguments.parts or PARTS:
        started = time.monotonic()
        importlib.import_module(f"papers.{part}").run(arguments.out, arguments.quick)
        print(f"{part}: {time.monotonic() - started:.1f} s", flush=True)
    print(f"The results are in {arguments.out}")


if __name__ == "__main__":
    main()
