"""Rules of the source tree that no linter holds."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path
from symtable import symtable

import grimp

import collusion_edx
from collusion_edx import api

SOURCES = [path for path in Path(collusion_edx.__file__).parent.rglob("*.py") if "migrations" not in path.parts]
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCES}


def test_no_two_classes_have_one_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    del names["Detector"]  # Every kind of finding has one, in the same role.
    assert [name for name, count in names.items() if count > 1] == []


def test_no_import_hides_in_a_string():
    hiding = {"import_module", "import_string", "__import__"}
    found = [
        path.name
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in hiding
    ]
    assert found == []


def test_no_comprehension_hides_a_name_of_its_module():
    """Python 3.12.1 then fails in any other comprehension of the function that uses the module's name."""
    found = []
    for path, tree in TREES.items():
        own = symtable(ast.unparse(tree), path.name, "exec").get_symbols()
        names = {symbol.get_name() for symbol in own if symbol.is_imported() or symbol.is_namespace()}
        targets = (ast.walk(node.target) for node in ast.walk(tree) if isinstance(node, ast.comprehension))
        found += [(path.name, one.id) for parts in targets for one in parts if getattr(one, "id", None) in names]
    assert found == []


def test_every_function_of_the_api_says_what_it_does():
    exported = [getattr(api, name) for name in api.__all__]
    assert [one.__name__ for one in exported if not isinstance(one, type) and not one.__doc__] == []


def test_no_modules_import_each_other():
    graph = grimp.build_graph("collusion_edx", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)  # A cycle raises, and is named.
