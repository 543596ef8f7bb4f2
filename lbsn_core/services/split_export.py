"""The exact split of a comparison or a link prediction, as files for an external model."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.held_out import HELD_OUT, find_held_out_checkins
from lbsn_core.evaluation.backtest import RankingProtocol, get_backtest
from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.evaluation.links import LinkProtocol, get_holdout
from lbsn_core.evaluation.splits import format_time
from lbsn_core.io.csv_export import format_csv
from lbsn_core.services.options import pop_fields
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.errors import InputError, check_choice
from lbsn_core.utils.files import write_atomic
from lbsn_core.utils.run import Run

MANIFEST_FILE = "manifest.json"
TABLE_NAMES = ("train", "test", "friends", "venues", "targets", "target_users", "pairs")
DEFAULT_SAMPLE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class ExportedSplit:
    """A split, with ids in place of indices. Each of `tables` is also an attribute.

    Attributes:
        history: The dataset on which built-in methods are fitted. Arrays of scores or vectors
            follow the order of its `users` and `venues`.
        tables: `train`, `test`, `friends` and `venues`; then `targets` and `target_users` for a
            comparison, or `pairs` for a link prediction.
        manifest: The settings that reproduce the split, its times and its sizes.
    """

    history: Dataset
    tables: dict[str, pd.DataFrame]
    manifest: dict[str, Any]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name in TABLE_NAMES and name in self.tables:
            return self.tables[name]
        raise AttributeError(name)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(table):,} rows" for name, table in self.tables.items())
        return f"ExportedSplit({sizes})"

    def save(self, directory: Path | str) -> None:
        """Write a CSV file for each table and the manifest, creating `directory` if necessary.

        Raises `InputError` if that would replace a file that is not from an earlier split.
        """
        directory = Path(directory)
        paths = [directory / name for name in (MANIFEST_FILE, *map("{}.csv".format, TABLE_NAMES))]
        if existing := [path for path in paths if path.exists()]:
            try:
                read_manifest(directory)
            except InputError:
                raise InputError(
                    f"{existing[0]} exists, and is not from lbsn split. Choose another directory."
                ) from None
        directory.mkdir(parents=True, exist_ok=True)
        for path in existing[1:]:  # So that an interrupted write cannot mix two splits.
            path.unlink()
        for name, content in self._generate_files():
            write_atomic(directory / name, content)

    def add_to_zip(self, archive: zipfile.ZipFile, prefix: str = "") -> None:
        for name, content in self._generate_files():
            archive.writestr(prefix + name, content)

    def _generate_files(self) -> Iterator[tuple[str, bytes]]:
        yield MANIFEST_FILE, (json.dumps(self.manifest, indent=1) + "\n").encode()
        for name, table in self.tables.items():
            if "time" in table:
                instants = table["time"].dt.tz_localize(None).to_numpy()
                table = table.assign(time=np.datetime_as_string(instants, timezone="UTC"))
            yield f"{name}.csv", format_csv(table).encode()


def split(
    dataset: Dataset,
    *,
    out: Path | str | None = None,
    links: bool = False,
    seed: int = 0,
    **options: Any,
) -> ExportedSplit:
    """Return the split that `evaluate` uses with the same options, or with `links` a link sample.

    Args:
        out: A directory in which to write it, as `lbsn split` does.
        options: Those of `lbsn split`, with underscores, such as `train_share` or `cutoff`; with
            `links`, such as `sample`, `sampling` and `keep_from`.

    Raises:
        InputError: An option is invalid, or the dataset cannot be split that way.
    """
    seed = Run(seed, 1).seed
    if links:
        sample, sampling = options.pop("sample", DEFAULT_SAMPLE), options.pop("sampling", "random")
        if not (isinstance(sample, float) and 0 < sample < 1):
            raise InputError(f"sample must be between 0 and 1, not {sample!r}.", parameter="sample")
        check_choice("sampling", sampling, get_args(Sampling))
        link_protocol = LinkProtocol(**pop_fields(LinkProtocol, options))
        _reject_options(options, "the split of a link prediction")
        exported = export_link_split(dataset, link_protocol, sample, sampling, seed)
    else:
        protocol = RankingProtocol(**pop_fields(RankingProtocol, options))
        _reject_options(options, "the split of a comparison")
        exported = export_ranking_split(dataset, protocol, seed)
    if out is not None:
        exported.save(out)
    return exported


def _reject_options(options: dict[str, Any], purpose: str) -> None:
    for name in options:
        raise InputError(f"{name!r} is not an option for {purpose}.", parameter=name)


def export_ranking_split(dataset: Dataset, protocol: RankingProtocol, seed: int) -> ExportedSplit:
    """Return the split of a comparison. Raise `InputError` as `Backtest` does."""
    backtest = get_backtest(dataset, protocol, seed, False)
    history, cutoff = backtest.history, backtest.split.cutoff
    is_test = find_held_out_checkins(dataset)
    test = _decode_checkins(dataset)[dataset.seconds >= cutoff if is_test is None else is_test]
    is_known = test["user"].isin(history.users.index) & test["venue"].isin(history.venues.index)
    tables = {
        "test": test.assign(known=is_known.astype(int)).reset_index(drop=True),
        "targets": pd.DataFrame({"venue": history.venues.index[backtest.venues]}),
        "target_users": pd.DataFrame({"user": history.users.index[backtest.users]}),
    }
    has_times = "times" in dataset.features
    try:
        validation_cutoff = format_time(protocol.split_dataset(dataset, validation=True).cutoff)
    except InputError:  # The history has no times, or too few to split again.
        validation_cutoff = None
    about = {
        "cutoff": format_time(cutoff) if has_times else None,
        "validation_cutoff": validation_cutoff,
        "test_days": backtest.split.days if has_times else None,
        "notes": list(backtest.split.notes),
        "settings": {"command": "evaluate", "seed": seed, "protocol": protocol.model_dump()},
    }
    return _assemble_split(dataset, history, tables, about)


def export_link_split(
    dataset: Dataset, protocol: LinkProtocol, sample: float, sampling: Sampling, seed: int
) -> ExportedSplit:
    """Return the split of one link-prediction trial. Raise `InputError` if it cannot be drawn."""
    holdout = get_holdout(dataset, protocol, sampling, sample, seed)
    network = holdout.remaining
    # Sorted, so that the order of `pairs` does not reveal which are hidden.
    pairs, positions = np.unique(
        np.c_[holdout.positives, holdout.negatives], axis=1, return_index=True
    )
    candidates = _decode_pairs(network, *pairs)
    is_linked = positions < holdout.positives.shape[1]
    tables = {"test": candidates.assign(linked=is_linked.astype(int)), "pairs": candidates}
    settings = {"command": "links", "seed": seed, "protocol": protocol.model_dump()}
    about = {
        "period": holdout.period and list(map(format_time, holdout.period)),
        "settings": settings | {"samples": [sample], "samplings": [sampling]},
    }
    return _assemble_split(dataset, network, tables, about)


def _assemble_split(
    dataset: Dataset, history: Dataset, tables: dict[str, pd.DataFrame], about: dict[str, Any]
) -> ExportedSplit:
    tables = tables | {
        "train": _decode_checkins(history),
        "friends": pd.DataFrame(
            {role: history.users.index[history.ties[role]] for role in ("user", "friend")}
        ),
        "venues": history.venues.reset_index(),
    }
    tables = {name: tables[name] for name in TABLE_NAMES if name in tables}
    manifest = {
        "format": 1,
        "dataset": dataset.digest,
        "train_digest": history.digest,
        **about,
        "directed": history.directed,
        "ties_inferred": history.ties_inferred,
        "rows": {f"{name}.csv": len(table) for name, table in tables.items()},
    }
    return ExportedSplit(history, tables, manifest)


def _decode_pairs(dataset: Dataset, users: Indices, venues: Indices) -> pd.DataFrame:
    return pd.DataFrame({"user": dataset.users.index[users], "venue": dataset.venues.index[venues]})


def _decode_checkins(dataset: Dataset) -> pd.DataFrame:
    checkins = dataset.checkins.drop(columns=HELD_OUT, errors="ignore")
    return checkins.assign(**_decode_pairs(dataset, checkins["user"], checkins["venue"]))


def format_splits_zip(splits: list[ExportedSplit]) -> bytes:
    """Return a zip of the files of `splits`, in a directory for each seed if there are several."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for exported in splits:
            seed = exported.manifest["settings"]["seed"]
            exported.add_to_zip(archive, f"seed-{seed}/" if len(splits) > 1 else "")
    return buffer.getvalue()


def read_manifest(source: ExportedSplit | Path | str) -> dict[str, Any]:
    """Return the manifest of a split or of its directory. Raise `InputError` if there is none."""
    if isinstance(source, ExportedSplit):
        return source.manifest
    path = Path(source) / MANIFEST_FILE if Path(source).is_dir() else Path(source)
    try:
        match manifest := json.loads(path.read_bytes()):
            case {
                "train_digest": str(),
                "settings": {"command": str(), "seed": int(), "protocol": dict()},
            }:
                return manifest
    except OSError, ValueError:
        pass
    raise InputError(f"{source} has no {MANIFEST_FILE} from lbsn split.", parameter="split")
