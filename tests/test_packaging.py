"""What pyproject.toml declares, against what the package imports."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from figureground.support import extras, layout

PROJECT = tomllib.loads((layout.ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def requirements(lines):
    return {canonicalize_name(each.name): each.specifier for each in map(Requirement, lines)}


def imported():
    """The top-level modules of all import statements, those inside functions too."""
    found = set()
    for path in layout.PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.add(node.module.partition(".")[0])
    return found - sys.stdlib_module_names - {"figureground"}


def test_every_import_is_declared_and_only_the_known_extras_are_optional():
    providers, missing = packages_distributions(), []
    extra_of = {module: extra for extra, modules in extras.MODULES.items() for module in modules}
    modules = imported()
    assert {"cv2", "torch"} <= modules
    for module in sorted(modules):
        declared = PROJECT["dependencies"]
        if module in extra_of:
            declared = declared + PROJECT["optional-dependencies"][extra_of[module]]
        if not requirements(declared).keys() & map(canonicalize_name, providers.get(module, ())):
            missing.append(module)
    assert missing == []


def test_the_floors_admit_a_colab_session():
    floors = requirements(PROJECT["dependencies"])
    colab = {"numpy": "2.1.3", "pandas": "2.2.3", "huggingface-hub": "1.33.0"}
    assert [name for name, version in colab.items() if version not in floors[name]] == []
