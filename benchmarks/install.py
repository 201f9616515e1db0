"""Installs a wheel, a git URL and each extra alone into new environments, and uses each.

python -m benchmarks.install [CASE...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent.resolve()
CASES = ("wheel", "git", "parquet", "ja", "ko", "torch", "serve", "ray", "plot")
FIRST = {"torch": "torch==2.13.0", "ray": "psutil"}
"""The tested release of torch, and what the tests' cluster needs to find its processes."""


def main():
    with tempfile.TemporaryDirectory() as scratch:

        def run(*command, **variables):
            how = {"cwd": scratch, "env": os.environ | variables, "stdout": subprocess.DEVNULL}
            subprocess.run(command, check=True, **how)

        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        (wheel,) = Path(scratch).glob("*.whl")
        core = {"wheel": [wheel], "git": [f"git+{ROOT.as_uri()}"]}
        for case in sys.argv[1:] or CASES:
            with tempfile.TemporaryDirectory() as folder:
                python = Path(folder) / "bin/python"
                run(sys.executable, "-m", "venv", folder)
                if case in FIRST:
                    run(python, "-m", "pip", "install", "--no-compile", FIRST[case])
                what = core.get(case, ["--no-compile", f"{wheel}[{case}]"])
                run(python, "-m", "pip", "install", *what)
                use = "core" if case in core else case
                run(python, "-m", "benchmarks.install_uses", use, PYTHONPATH=str(ROOT))
                size = sum(path.lstat().st_size for path in Path(folder).rglob("*"))
                print(f"{case}: works, in {size / 1e6:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
