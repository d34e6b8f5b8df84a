"""Models with several unbounded counts or rates at once, as whole processes.

python -m benchmarks.populations [certified | exact]

With EXACTPROB_CORPUS, Genfer's two_populations is run too, with its observed counts scaled, and with GENFER beside the
peer's floats.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.programs import GENFER, genfer, ours
from papers.markdown import table

SCALES = (1, 1.25)


def scaled(text: str, scale: float) -> str:
    return re.sub(r"(?<=observe )\d+", lambda count: str(round(int(count[0]) * scale)), text)


def main(mode: str = "certified") -> None:
    rows = [["open_population", ours(Path(__file__).with_name("open_population.sgcl"), "--mode", mode)[0], "", ""]]
    with tempfile.TemporaryDirectory() as folder:
        for scale in SCALES if "EXACTPROB_CORPUS" in os.environ else ():
            source = Path(os.environ["EXACTPROB_CORPUS"], "genfer/benchmarks/two_populations.sgcl")
            (file := Path(folder, source.name)).write_text(scaled(source.read_text(), scale))
            own, result = ours(file, "--mode", mode)
            peer = genfer(file, len(result["masses"])) if GENFER else None
            ratio = f"{peer.process / own.process:.1f}×" if peer else ""
            rows.append([f"two_populations, counts × {scale}", own, peer or "", ratio])
    print("Seconds of inference / seconds as a process / peak MB:\n")
    print(table(["Program", mode.capitalize(), "Genfer floats", "Ratio"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
