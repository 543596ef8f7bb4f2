"""Public datasets, downloaded into the workspace."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import Filter
from lbsn_core.io.downloads import CITIES, PUBLIC_DATASETS, fetch_dataset
from lbsn_core.services.jobs import Job
from lbsn_core.storage.workspace import MAX_NAME_LENGTH, Workspace
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run


class DownloadJob(Job):
    """Downloads the public dataset `name`, optionally cropped to `city` and by `crop`."""

    kind = "lbsn_core.data.downloads:Download"

    name: str
    city: str | None = None
    # Excluding the default keeps the keys of older stored downloads.
    crop: Filter | None = Field(default=None, exclude_if=lambda crop: crop is None)

    @field_validator("name", "city")
    @classmethod
    def _validate_choice(cls, value: str | None, field: Any) -> str | None:
        choices = PUBLIC_DATASETS if field.field_name == "name" else CITIES
        if value is not None and value not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}.")
        return value

    @property
    def label(self) -> str:
        parts = [PUBLIC_DATASETS[self.name].title, self.city, self.crop and str(self.crop)]
        return ", ".join(part for part in parts if part)[:MAX_NAME_LENGTH]

    @property
    def title(self) -> str:
        return f"Download {self.label}"

    def find_stored_digest(self, workspace: Workspace) -> str | None:
        """Return the downloaded dataset's digest, or None if `workspace` does not hold it."""
        digests = (entry.digest for entry in workspace.list_versions())
        return next((d for d in digests if workspace.has_result(d, "download", self.key)), None)

    def is_done(self, workspace: Workspace) -> bool:
        return self.find_stored_digest(workspace) is not None

    def execute(self, workspace: Workspace, run: Run) -> None:
        directory = get_cache_directory(workspace)
        dataset, report = fetch_dataset(self.name, self.city, directory, run, self.crop)
        run.report(0.95, "Storing")
        entry = workspace.add_dataset(
            dataset, self.label, PUBLIC_DATASETS[self.name].credit, report
        )
        workspace.save_result(entry.digest, "download", self.key, Record({}))


def download_dataset(
    workspace: Workspace, name: str, city: str | None, run: Run, crop: Filter | None = None
) -> Dataset:
    """Return a public dataset, downloading it into `workspace` unless it is stored there."""
    job = DownloadJob(name=name, city=city, crop=crop)
    if not job.is_done(workspace):
        job.execute(workspace, run)
    return workspace.load_dataset(str(job.find_stored_digest(workspace)))


def get_cache_directory(workspace: Workspace) -> Path:
    return workspace.root / "downloads"
