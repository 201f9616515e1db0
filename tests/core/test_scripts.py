"""The benchmarks and recipes run too seldom for a renamed import to be noticed otherwise."""

import ast
import importlib
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


def test_all_that_the_scripts_import_from_mtgauge_exists():
    missing = []
    for path in (
        path for folder in ("benchmarks", "recipes") for path in ROOT.glob(f"{folder}/**/*.py")
    ):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("mtgauge"):
                names = [alias.name for alias in node.names]
                module = importlib.__import__(node.module, fromlist=names)
                missing += [(path.name, name) for name in names if not hasattr(module, name)]
    assert missing == []
