"""The imported scores and vectors of one stored dataset."""

from dataclasses import dataclass
from typing import cast

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.methods.imported import ImportedMethod, ImportedVectors
from lbsn_core.methods.registry import create_method
from lbsn_core.services.imports import list_training_sets
from lbsn_core.services.models import ModelEntry, delete_model, load_or_fit_model
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import compute_key

IMPORTS = "imports"


@dataclass(frozen=True)
class ImportRepository:
    """Stores imported results with the other results of `dataset`, which `workspace` holds."""

    workspace: Workspace
    dataset: Dataset

    def save_import(self, method: ImportedMethod) -> None:
        """Store the tables of `method`. The first table of vectors also becomes a model."""
        if not self.workspace.has_result(*self._get_address(method)):
            tables = {f"fit-{index}": table for index, table in enumerate(method.tables)}
            record = Record({"method": method.describe()}, tables)
            self.workspace.save_result(*self._get_address(method), record)
        if isinstance(method, ImportedVectors):
            self.save_vectors_model(method)

    def save_vectors_model(self, method: ImportedMethod) -> ModelEntry:
        """Store the first vectors of `method` as a model, which Embedding space then offers."""
        entry = _get_model_entry(method)
        load_or_fit_model(self.workspace, self.dataset, entry.method, Run())
        return entry

    def list_imports(self) -> list[ImportedMethod]:
        """Return the stored methods, without their tables, oldest first."""
        stored = self.workspace.list_results(self.dataset.digest, IMPORTS).values()
        return [cast(ImportedMethod, create_method(about["method"])) for about in stored]

    def load_import(self, method: ImportedMethod) -> ImportedMethod | None:
        """Return `method` with its tables, or None if they are not stored."""
        if not self.workspace.has_result(*self._get_address(method)):
            return None
        record = self.workspace.load_result(*self._get_address(method))
        return method.with_tables(list(record.tables.values()))

    def delete_import(self, method: ImportedMethod) -> None:
        """Delete the tables and any model. Finished runs keep their rows."""
        self.workspace.delete_result(*self._get_address(method))
        if isinstance(method, ImportedVectors):
            delete_model(self.workspace, self.dataset.digest, _get_model_entry(method))

    def _get_address(self, method: ImportedMethod) -> tuple[str, str, str]:
        return self.dataset.digest, IMPORTS, compute_key(method.describe())


def _get_model_entry(method: ImportedMethod) -> ModelEntry:
    first_fit = ImportedVectors(label=method.label, contents=method.contents[:1])
    return ModelEntry(first_fit.with_tables(method.tables[:1]))


def resolve_imports[S: ExperimentSettings](
    settings: S, dataset: Dataset, workspace: Workspace | None
) -> S:
    """Return `settings` with the tables of its imported methods, which `workspace` then holds.

    Raises `InputError` if tables are neither loaded nor stored, or are for another split.
    """
    methods = list(getattr(settings, "methods", ()))
    if not any(isinstance(method, ImportedMethod) for method in methods):
        return settings
    repository = ImportRepository(workspace, dataset) if workspace else None
    digests = tuple(train.digest for train in list_training_sets(settings, dataset))
    for index, method in enumerate(methods):
        if not isinstance(method, ImportedMethod):
            continue
        if method.trained_on != digests:
            raise InputError(f"{method.label!r} was trained on another split than this run's.")
        if repository and method.tables:
            repository.save_import(method)
        elif repository and (loaded := repository.load_import(method)):
            methods[index] = loaded
        elif not method.tables:
            raise InputError(
                f"The results of {method.label!r} are not stored. Add its files again.",
                parameter="vectors" if isinstance(method, ImportedVectors) else "scores",
                values=[f"{method.label}=FILE"],
            )
    return settings.model_copy(update={"methods": tuple(methods)})
