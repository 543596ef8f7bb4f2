"""A check that every Dask process runs the same source code as the client."""

from collections.abc import Callable, Sequence


def make_source_hasher(modules: Sequence[str]) -> Callable[[], str]:
    """Return a function that hashes the source of `modules`, or returns "" if one is missing.

    It is a closure with no globals, so it is pickled by value and runs without this package.
    """

    def hash_source() -> str:
        import hashlib
        import importlib
        from pathlib import Path

        digest = hashlib.sha256()
        for name in modules:
            try:
                module = importlib.import_module(name)
            except ImportError:
                return ""
            path = Path(module.__file__ or "")
            files = path.parent.rglob("*.py") if hasattr(module, "__path__") else [path]
            sources = {file.relative_to(path.parent).as_posix(): file for file in files}
            module_digest = hashlib.sha256()
            for relative in sorted(sources):
                # Only a wheel has bundled/. Hidden files come from editors and file managers.
                if not relative.startswith("bundled/") and "/." not in f"/{relative}":
                    module_digest.update(sources[relative].read_bytes().replace(b"\r\n", b"\n"))
            # A process keeps running the code that it imported, whatever is installed later.
            first = vars(module).setdefault("__lbsn_source_digest__", module_digest.digest())
            digest.update(first + module_digest.digest())
        return digest.hexdigest()

    return hash_source
