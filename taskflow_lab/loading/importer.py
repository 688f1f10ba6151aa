"""The `import` statement as a DAG file sees it.

The file gets its own `__builtins__.__import__`, which its functions keep for as long as they live. It sends
`airflow` to the lab, and loads the learner's helper modules afresh with the same treatment. Those are filed
in `sys.modules` under a private package, so that two folders can each have a `helpers.py`.
"""

from __future__ import annotations

import builtins
import importlib
import linecache
import os
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from taskflow_lab.authoring.context import record
from taskflow_lab.loading.airflow_alias import alias_module, lack_of
from taskflow_lab.loading.airflow_names import new_spelling
from taskflow_lab.trace.events import OldSpellingUsed
from taskflow_lab.trace.spans import caller_span, is_learners

_PRIVATE = "_taskflow_lab_folder_"
_compiled: dict[str, tuple[bytes, CodeType]] = {}
_importers: dict[str, Importer] = {}


def compile_file(path: str) -> CodeType:
    """Python decodes the bytes itself, so a BOM or a coding line means what it always does."""
    with open(path, "rb") as file:
        data = file.read()
    if path not in _compiled or _compiled[path][0] != data:
        linecache.cache.pop(path, None)
        _compiled[path] = data, compile(data, path, "exec", dont_inherit=True)
    return _compiled[path][1]


def importer_for(folder: str) -> Importer:
    """The folder's importer, with no helper module left over from an earlier parse."""
    package = f"{_PRIVATE}{zlib.crc32(os.fsencode(folder)):08x}"
    if package not in _importers:
        _importers[package] = Importer(folder, package)
    if _HelperFinder not in sys.meta_path:
        sys.meta_path.insert(0, _HelperFinder)
    _importers[package].forget_helpers()
    return _importers[package]


class Importer:
    def __init__(self, folder: str, package: str) -> None:
        self.package = package
        # Airflow puts the root of the DAGs folder on the path, which may be above the file's own.
        root, found, _ = (folder + os.sep).rpartition(f"{os.sep}dags{os.sep}")
        self.folders = [folder, *([os.path.join(root, "dags")] if found else [])]
        self.builtins = {**vars(builtins), "__import__": self.import_}
        self.loaded: list[str] = []
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(import_module=self.import_module, __getattr__=importlib.__getattribute__)

    def forget_helpers(self) -> None:
        for name in self.loaded:
            sys.modules.pop(name, None)
        self.loaded.clear()
        sys.modules[self.package] = ModuleType(self.package)
        sys.modules[self.package].__path__ = []

    def import_(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        module: ModuleType
        if level == 0 and top == "airflow":
            module = alias_module(name)
            for wanted in fromlist or ():
                if wanted != "*" and not wanted.startswith("__") and not hasattr(module, wanted):
                    raise ImportError(lack_of(name, wanted), name=name)
            _note_old_imports(name, fromlist or ())
            return module if fromlist else alias_module(top)
        if level == 0 and self._is_helper(top):
            module = builtins.__import__(f"{self.package}.{name}", fromlist=fromlist or ["__name__"])
            return module if fromlist else sys.modules[f"{self.package}.{top}"]
        module = builtins.__import__(name, globals, locals, fromlist, level)
        return self._importlib if module is importlib else module

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        """`importlib.import_module` does not go through `__import__`, so the file gets this one instead."""
        if name.startswith("."):
            return importlib.import_module(name, package)
        return self.import_(name, fromlist=["__name__"])

    def find(self, name: str) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [*self.folders, *sys.path])

    def _is_helper(self, name: str) -> bool:
        if f"{self.package}.{name}" in sys.modules:
            return True
        if name in sys.stdlib_module_names or name == "taskflow_lab":
            return False
        imported = _place_of(getattr(sys.modules.get(name), "__spec__", None))
        if name in sys.modules and not (imported and is_learners(imported)):
            return False
        # As in Airflow, an installed package wins over a file of the same name in the DAGs folder.
        installed = _place_of(PathFinder.find_spec(name))
        found = _place_of(self.find(name))
        if not found or found == imported or (installed and not is_learners(installed)):
            return False
        return is_learners(found)


def _place_of(spec: ModuleSpec | None) -> str | None:
    return spec.origin or next(iter(spec.submodule_search_locations or ()), None) if spec else None


def _note_old_imports(module: str, imported: Sequence[str]) -> None:
    for name in imported:
        if (new := new_spelling(module, name)) is not None and not name.startswith(("_", "*")):
            record(OldSpellingUsed("import", f"from {module} import {name}", new, span=caller_span()))


class _HelperFinder:
    """Answers only for names under the private packages."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package not in _importers or not rest:
            return None
        importer = _importers[package]
        found = PathFinder.find_spec(rest.rpartition(".")[2], path) if "." in rest else importer.find(rest)
        if found is None:
            raise ModuleNotFoundError(f"No module named {rest!r}", name=name)
        is_source = isinstance(found.loader, SourceFileLoader)
        loader = _HelperLoader(name, str(found.origin)) if is_source else found.loader
        spec = ModuleSpec(name, loader, origin=found.origin)
        spec.has_location = found.has_location
        if found.submodule_search_locations is not None:
            spec.submodule_search_locations = list(found.submodule_search_locations)
        importer.loaded.append(name)
        return spec


class _HelperLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _importers[self.name.partition(".")[0]].builtins
        exec(compile_file(self.path), vars(module))
