"""The part of the package that a function or class can run, found by following its names.

The unit is a module's top-level statement: a function, a class or a constant. The source is read
and never imported, so asking costs no TensorFlow.
"""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
# The name of what every user of a module depends on: its statements that define nothing.
_ON_IMPORT = ""
# Storing a result has no part in making it.
_STORING = (_PACKAGE.name, "experiments", "jobs")

Dotted = tuple[str, ...]


def code_used_by(work: Any, package: Path = _PACKAGE) -> list[str]:
    """Every definition that `work` reaches, as text without comments, docstrings or layout."""
    start = _in_package(tuple(work.__module__.split(".")), package)
    home = start[0] if start else _Module(Path(inspect.getfile(work)))
    waiting: list[tuple[_Module, Dotted]] = [(home, (work.__name__,))]
    seen: set[tuple[_Module, Dotted]] = set()
    used = set()
    while waiting:
        module, dotted = entry = waiting.pop()
        if entry in seen:
            continue
        seen.add(entry)
        # A module that is passed around whole can be used for anything in it.
        names = dotted[:1] or (*module.statements, *module.imports)
        for name in (*names, _ON_IMPORT):
            for statement in module.statements.get(name, ()):
                used.add(ast.dump(statement))
                waiting += [(module, mentioned) for mentioned in _names_in(statement)]
            for source in module.imports.get(name, ()):
                if found := _in_package(source + dotted[1:], package):
                    waiting.append(found)
                else:
                    used.add(f"{name} = {'.'.join(source)}")
    return sorted(used)


class _Module:
    """A file's top-level statements and its imports, those inside functions too, by name."""

    def __init__(self, path: Path) -> None:
        tree = ast.parse(path.read_bytes())
        self.imports: dict[str, list[Dotted]] = defaultdict(list)
        for node in ast.walk(tree):
            if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node):
                del node.body[0]
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    source = f"{node.module}.{alias.name}"
                    self.imports[alias.asname or alias.name].append(tuple(source.split(".")))
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    source = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.imports[alias.asname or source].append(tuple(source.split(".")))

        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in tree.body:
            for name in _defined_by(statement):
                self.statements[name].append(statement)


_parsed = cache(_Module)


def _in_package(dotted: Dotted, package: Path) -> tuple[_Module, Dotted] | None:
    """The innermost module that a dotted name leads into, and the rest of the name."""
    if dotted[0] == _PACKAGE.name and dotted[:3] != _STORING:
        for length in range(len(dotted), 0, -1):
            place = package.joinpath(*dotted[1:length])
            for path in (place / "__init__.py", place.with_suffix(".py")):
                # Some file systems would take the class Sampler for the file sampler.py.
                if path.is_file() and "".join(dotted[:length]).islower():
                    return _parsed(path), dotted[length:]
    return None


def _defined_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, _DEFINITIONS):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom) or _only_declares(statement):
        return []
    assigned = [
        node.id
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
    return assigned if assigned and hasattr(statement, "value") else [*assigned, _ON_IMPORT]


def _only_declares(statement: ast.stmt) -> bool:
    """Whether it is a block that does not run on import."""
    return isinstance(statement, ast.If) and ast.unparse(statement.test) in (
        "TYPE_CHECKING",
        "__name__ == '__main__'",
    )


def _names_in(node: ast.AST) -> Iterator[Dotted]:
    """`metrics.emd(scores)` gives ("metrics", "emd") and ("scores",)."""
    attributes: Dotted = ()
    while isinstance(node, ast.Attribute):
        attributes = (node.attr, *attributes)
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id, *attributes
    else:
        for child in ast.iter_child_nodes(node):
            yield from _names_in(child)
