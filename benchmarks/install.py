"""Installs a wheel, a git URL and each extra alone into new environments, and uses each.

python -m benchmarks.install [CASE...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent.resolve()
EXAMPLE = str(ROOT / "examples/ferry.tsv")
SCORE = (
    f"assert mtgauge.score(mtgauge.read({EXAMPLE!r}), cache=False).scores[0] > 80;"
    "assert not importlib.util.find_spec('torch')"
)


def bleu(pair, text):
    found = f"mtgauge.score(None, [{text!r}], [{text!r}], metrics='bleu', pair={pair!r})"
    return f"assert 'mecab' in {found}.signatures['bleu']"


PARQUET = (
    f"mtgauge.write(mtgauge.score(mtgauge.read({EXAMPLE!r}), metrics='chrf'), 'out.parquet');"
    "assert len(mtgauge.read('out.parquet')) == 10"
)
USES = {
    "wheel": SCORE,
    "git": SCORE,
    "parquet": PARQUET,
    "ja": bleu("en-ja", "猫がいる"),
    "ko": bleu("en-ko", "고양이가 있다"),
    "torch": f"mtgauge.score(mtgauge.read({EXAMPLE!r}), precision='float32', cache=False)",
    # These are only imported. The tests start the server and the cluster.
    "serve": "import mtgauge.server.app, uvicorn, httptools",
    "ray": "import mtgauge.cluster, ray.data",
    "plot": "import matplotlib",
}


def main():
    with tempfile.TemporaryDirectory() as scratch:

        def run(*command):
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)

        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        (wheel,) = Path(scratch).glob("*.whl")
        for case in sys.argv[1:] or USES:
            with tempfile.TemporaryDirectory() as folder:
                python = Path(folder) / "bin/python"
                run(sys.executable, "-m", "venv", folder)
                if case == "torch":
                    run(python, "-m", "pip", "install", "--no-compile", "torch==2.13.0")
                core = {"wheel": [wheel], "git": [f"git+{ROOT.as_uri()}"]}
                what = core.get(case, ["--no-compile", f"{wheel}[{case}]"])
                run(python, "-m", "pip", "install", *what)
                run(python, "-c", f"import importlib.util, mtgauge; {USES[case]}")
                size = sum(path.lstat().st_size for path in Path(folder).rglob("*"))
                print(f"{case}: works, in {size / 1e6:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
