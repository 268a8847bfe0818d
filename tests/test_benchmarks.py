import ast
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OPTIONAL = {
    "cleanlab",
    "lightgbm",
    "matplotlib",
    "pulearn",
    "snorkel",
}  # only benchmarks need these, so no extra installs them


def sources(folder):
    return sorted(path.relative_to(ROOT) for path in (ROOT / folder).rglob("*.py"))


def imported_packages(path):
    for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("path", sources("benchmarks"), ids=str)
def test_every_benchmark_module_imports(path):
    try:
        importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"{error.name} is not installed")


@pytest.mark.parametrize("folder", ["benchmarks", "harness"])
def test_nothing_imports_the_tests(folder):
    assert (paths := sources(folder))
    assert [path for path in paths if "tests" in imported_packages(path)] == []
