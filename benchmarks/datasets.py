"""The files in a benchmark's dataset directory."""

from pathlib import Path


def find_dataset_files(directory: Path) -> dict[str, Path | None]:
    """Return the "checkins", "friends" and "venues" files, or None for one that is missing."""
    kinds = "checkins", "friends", "venues"
    return {kind: next(directory.glob(f"{kind}.csv*"), None) for kind in kinds}
