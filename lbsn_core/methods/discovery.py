"""The table of method classes by name, which each subclass of `Method` joins when defined."""

import importlib
import os
import pkgutil
import runpy
import sys
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from lbsn_core.utils.errors import InputError

PLUGINS_VARIABLE = "LBSN_PLUGINS"
ENTRY_POINT_GROUP = "lbsn.methods"
METHOD_CLASSES: dict[str, Any] = {}
_PACKAGE = "lbsn_core.methods"
_are_custom_methods_hidden = ContextVar("are_custom_methods_hidden", default=False)
_plugin_lock = threading.RLock()
_plugin_checksums: dict[Path, int] = {}


def find_method_classes() -> dict[str, Any]:
    """Return the built-in classes by name and, unless they are hidden, the custom ones.

    Plugins are loaded first. Raise `InputError` if a file in $LBSN_PLUGINS cannot be run.
    """
    _import_builtin_modules()
    if not are_custom_methods_allowed():
        return {name: cls for name, cls in METHOD_CLASSES.copy().items() if is_builtin(cls)}
    with _plugin_lock:
        _load_entry_points()
        for path in filter(None, os.environ.get(PLUGINS_VARIABLE, "").split(os.pathsep)):
            _run_plugin_file(Path(path).expanduser().resolve())
        return METHOD_CLASSES.copy()


def is_builtin(method_class: Any) -> bool:
    return method_class.__module__.startswith(f"{_PACKAGE}.")


def are_custom_methods_allowed() -> bool:
    return not (os.environ.get("LBSN_DEMO") or _are_custom_methods_hidden.get())


@contextmanager
def hide_custom_methods(is_hidden: bool = True) -> Iterator[None]:
    """Offer only built-in methods to the calling thread within the block, if `is_hidden`."""
    with _are_custom_methods_hidden.set(is_hidden):
        yield


def register_method(method_class: Any) -> None:
    """Register `method_class`, replacing any custom method of the same name.

    Raise `InputError` if a built-in method has the name.
    """
    if not is_builtin(method_class):
        _import_builtin_modules()
    owner = METHOD_CLASSES.get(method_class.name, method_class)
    if is_builtin(owner) and owner.__module__ != method_class.__module__:
        raise InputError(
            f"{owner.__module__}.{owner.__name__} and {method_class.__module__}."
            f"{method_class.__name__} both have the name {owner.name!r}. Give yours another name.",
            parameter="name",
        )
    METHOD_CLASSES[method_class.name] = method_class


def _import_builtin_modules() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{_PACKAGE}.{module.name}")


@cache
def _load_entry_points() -> None:
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry_point.load()
        except Exception as error:  # An installed package must not disable every command.
            warnings.warn(f"The plugin {entry_point.value} was skipped: {error!r}", stacklevel=1)


def _run_plugin_file(path: Path) -> None:
    """Run the file at `path` unless it is unchanged since it last ran."""
    try:
        checksum = zlib.crc32(path.read_bytes())
        if _plugin_checksums.get(path) == checksum:
            return
        _plugin_checksums[path] = checksum  # First, because the file may list the methods.
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        # No module of this name can be imported, so workers receive its classes by value.
        module_name = f"lbsn_plugin_{checksum:08x}"
        runpy.run_path(str(path), run_name=module_name)
    except Exception as error:
        _plugin_checksums.pop(path, None)
        raise InputError(f"The plugin {path} failed: {type(error).__name__}: {error}") from error
    classes = [cls for cls in METHOD_CLASSES.values() if cls.__module__ == module_name]
    if not classes:
        del _plugin_checksums[path]
        raise InputError(f"The plugin {path} defines no subclass of lbsn.Method that has a name.")
    for cls in classes:
        if "revision" not in vars(cls):  # So that no result of an earlier edit is reused.
            cls.revision, cls.min_revision, cls.link_revision = checksum, None, None
