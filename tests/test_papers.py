import subprocess
import sys
from pathlib import Path

from papers.__main__ import PARTS

ROOT = Path(__file__).parents[1]


def test_the_quick_run_does_every_part(tmp_path):
    command = [sys.executable, "-m", "papers", "--quick", "--out", tmp_path]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stderr
    assert all(f"{part}: " in finished.stdout for part in PARTS)
    written = {path.name for path in tmp_path.iterdir() if path.stat().st_size}
    assert {path.name for path in (ROOT / "papers" / "results").glob("gl2u-*")} <= written
