import ast
import subprocess
import sys

import figureground
from figureground.engine.syntax import bindings, parse, source_path
from figureground.support import layout, registry

#: A module may import from its own package and from any earlier line.
LAYERS = [
    {"", "errors", "support"},
    {"specs"},
    {"data"},
    {"synthesis"},
    {"engine"},
    {"studies"},
    {"model"},
    {"methods"},
    {"training"},
    {"shortcuts"},
    {"evaluation"},
    {"report"},
    {"stages"},
    {"api"},
    {"cli"},
]
RANK = {package: rank for rank, layer in enumerate(LAYERS) for package in layer}


def package(module):
    return [*module.split("."), ""][1]


def edges():
    for path in layout.PACKAGE.rglob("*.py"):
        parts = path.relative_to(layout.PACKAGE.parent).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        if package(module):
            found = (each.module for some in bindings(parse(module)).values() for each in some)
            yield from ((module, imported) for imported in found if source_path(imported))


def test_imports_run_one_way():
    found = [(a, b) for a, b in edges() if package(a) != package(b)]
    assert ("figureground.training.loop", "figureground.methods._base") in found
    assert [(a, b) for a, b in found if RANK[package(b)] >= max(RANK[package(a)], 1)] == []


def test_a_method_imports_no_data_set_and_no_plan():
    reached = {package(b) for a, b in edges() if package(a) == "methods"}
    assert not reached & {"data", "engine", "studies", "stages"}


def test_the_planner_names_no_method():
    methods = set(registry.names("methods"))
    for path in (*layout.PACKAGE.glob("studies/*.py"), *layout.PACKAGE.glob("engine/*.py")):
        texts = {getattr(node, "value", None) for node in ast.walk(ast.parse(path.read_bytes()))}
        assert not methods & texts, path


def test_planning_and_the_command_line_import_no_torch(tmp_path):
    program = (
        "import sys, figureground.cli, figureground.engine.host as host\n"
        "from figureground.engine.rules import rules\n"
        "from figureground.studies.planner import Plan\n"
        "rules(Plan({'preset': 'paper'}))\n"
        "print('torch' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b"False"
    )


def test_the_public_api():
    functions = ["audit", "debias", "detect", "evaluate", "explain", "export", "learn", "predict"]
    assert figureground.__all__ == ["Classifier", "FiguregroundError", "__version__", *functions]
    assert all(getattr(figureground, name) for name in figureground.__all__)
