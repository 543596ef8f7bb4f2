"""Imported scores and vectors: reading them, and checking them against an experiment's split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.quarantine import restore_quarantined_rows
from lbsn_core.evaluation.backtest import get_backtest
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.evaluation.links import LinksSettings, get_holdout
from lbsn_core.io.formats import prefix_errors
from lbsn_core.io.limits import LIMITS, Limits
from lbsn_core.io.scores import read_scores
from lbsn_core.io.sources import Upload
from lbsn_core.io.vectors import read_vectors
from lbsn_core.methods.base import Method
from lbsn_core.methods.imported import ImportedMethod, ImportedScores, ImportedVectors, hash_table
from lbsn_core.methods.registry import list_methods
from lbsn_core.services.split_export import read_manifest
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import format_count

IMPORT_CLASSES: dict[str, type[ImportedMethod]] = {
    "scores": ImportedScores,
    "vectors": ImportedVectors,
}
MAX_FITS = 20


@dataclass(frozen=True)
class Imports:
    """The external results that a command or an API call adds to an experiment.

    Attributes:
        sources: For each named method that is not read yet, a file, DataFrame or array per fit.
        splits: The exported splits, or their directories, on which those fits were trained.
    """

    sources: Mapping[ImportedMethod, Sequence[Any]]
    splits: Sequence[Any] = ()

    @classmethod
    def pop_options(cls, options: dict[str, Any]) -> Self:
        """Remove `scores`, `vectors` and `split` from `options`, and return them.

        The first two map a name to a source, or to a list with a source for each fit.
        """
        sources = {}
        for option, method_class in IMPORT_CLASSES.items():
            by_name = options.pop(option, None)
            if not isinstance(by_name, Mapping | None):
                raise InputError(f'Give {option} with a name, as {{"mine": {option}}}.')
            for name, source in (by_name or {}).items():
                sources[method_class(label=name)] = _convert_to_list(source)
        labels = [method.label for method in sources]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"{repeated[0]!r} names both scores and vectors. Use two names.")
        return cls(sources, _convert_to_list(options.pop("split", None) or []))

    def list_methods(self) -> list[Method]:
        """Return the placeholders that `attach` replaces."""
        return list(self.sources)

    def attach[S: ExperimentSettings](self, settings: S, dataset: Dataset) -> S:
        """Return `settings` on the split of `splits`, with each of `sources` read and checked.

        Raises `InputError` if the split differs, or as `import_results` does.
        """
        if not (self.sources or self.splits):
            return settings
        if not isinstance(settings, ComparisonSettings | LinksSettings):
            raise InputError("Only a comparison or a link prediction takes scores or vectors.")
        if self.splits:
            settings = _apply_manifests(settings, dataset, list(map(read_manifest, self.splits)))
        elif isinstance(settings, LinksSettings) and set(self.sources) & set(settings.methods):
            raise InputError(
                "Link prediction hides pairs from any time, so a model that was trained on other "
                "check-ins has seen them. Train on the files of lbsn split --links, and name them.",
                parameter="split",
                values=["DIRECTORY"],
            )
        methods = list(dict(settings)["methods"])
        names = [(type(method), getattr(method, "label", None)) for method in methods]
        for placeholder, sources in self.sources.items():
            if (name := (type(placeholder), placeholder.label)) not in names:
                raise InputError(f"The settings have no {placeholder.title.lower()} {name[1]!r}.")
            method = import_results(placeholder, sources, dataset, settings)
            if methods[index := names.index(name)] not in (placeholder, method):
                raise InputError(f"The settings were saved with other results for {name[1]!r}.")
            methods[index] = method
        return settings.model_copy(update={"methods": tuple(methods)})


NO_IMPORTS = Imports({})


def _convert_to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _apply_manifests(settings: Any, dataset: Dataset, manifests: list[dict[str, Any]]) -> Any:
    """Give `settings` the manifests' values wherever it has defaults, and verify the result."""
    exported = manifests[0]["settings"]
    if exported["command"] != settings.command:
        remedy = "with" if isinstance(settings, LinksSettings) else "without"
        raise InputError(
            f"That split is for lbsn {exported['command']}. Export one {remedy} --links."
        )
    values = {name: value for name, value in exported.items() if name != "command"}
    if isinstance(settings, LinksSettings):
        values["repeats"] = len(manifests)
    values |= {name: getattr(settings, name) for name in settings.model_fields_set}
    protocol = exported["protocol"] | settings.protocol.model_dump(exclude_unset=True)
    settings = type(settings)(**values | {"protocol": type(settings.protocol)(**protocol)})
    digests = [train.digest for train in list_training_sets(settings, dataset)]
    if digests != [manifest["train_digest"] for manifest in manifests]:
        raise InputError(
            "That split was exported from other data or with other options. Leave out the options "
            "of the split and, for several link samples, give consecutive seeds in order."
        )
    return settings


def list_training_sets(settings: ExperimentSettings, dataset: Dataset) -> list[Dataset]:
    """Return what methods are fitted on: a comparison's history, or a network for each repeat.

    Raises `InputError` for a link prediction with several sample sizes or samplings.
    """
    if isinstance(settings, ComparisonSettings):
        return [get_backtest(dataset, settings.protocol, settings.seed, False).history]
    if not isinstance(settings, LinksSettings) or len({*settings.samples, *settings.samplings}) > 2:
        raise InputError("Imported results are scored at one sample size and one way of hiding.")
    conditions = dataset, settings.protocol, settings.samplings[0], settings.samples[0]
    seeds = map(settings.get_seed, range(settings.repeats))
    return [get_holdout(*conditions, seed).remaining for seed in seeds]


def import_results(
    placeholder: ImportedMethod,
    sources: Sequence[Any],
    dataset: Dataset,
    settings: ExperimentSettings | None,
    limits: Limits = LIMITS,
) -> ImportedMethod:
    """Return the method that holds the results in `sources`, one for each fit.

    Args:
        placeholder: Gives the class and the label.
        settings: The experiment whose split the fits were trained on, or None for all of `dataset`.

    Raises:
        InputError: The label is a method's name, a link prediction has another number of repeats,
            a source is unreadable, or it has an id that is unknown or outside its training set.
    """
    label = placeholder.label
    if (first_word := label.split()[0]) in list_methods():
        raise InputError(f"{first_word!r} is the name of a method. Give your model another name.")
    if not 0 < len(sources) <= MAX_FITS:
        raise InputError(f"Give 1 to {MAX_FITS} files for {label!r}, one for each fit.")
    training_sets = list_training_sets(settings, dataset) if settings else [dataset]
    is_links = isinstance(settings, LinksSettings)
    if is_links and len(sources) != len(training_sets):
        raise InputError(
            f"{label!r} has {format_count(len(sources), 'file')} for "
            f"{format_count(len(training_sets), 'sample')}. Give one for each, in order of seed."
        )
    read = read_scores if isinstance(placeholder, ImportedScores) else read_vectors
    tables = []
    for index, source in enumerate(sources):
        train = training_sets[index % len(training_sets)]
        with prefix_errors(_get_source_name(source, label)):
            if not (isinstance(source, str | Path | bytes | Upload) or hasattr(source, "shape")):
                raise InputError(f"Give a file, a DataFrame or an array, not a {type(source)}.")
            tables.append(read(source, train, limits))
            _check_ids(tables[-1], train, dataset, is_links)
    contents = tuple(map(hash_table, tables))
    if len(set(contents)) < len(contents):
        raise InputError(f"Two files of {label!r} are the same. Each must be a fit of its own.")
    return type(placeholder)(
        label=label,
        contents=contents,
        trained_on=tuple(train.digest for train in training_sets),
        first_seed=settings.seed if settings and is_links else 0,
    ).with_tables(tables)


def _get_source_name(source: Any, label: str) -> str:
    if isinstance(source, str | Path):
        return Path(source).name
    return source.name if isinstance(source, Upload) else label


def _check_ids(table: pd.DataFrame, train: Dataset, dataset: Dataset, is_links: bool) -> None:
    """Raise `InputError` for an id that is unknown, or has check-ins but is not in `train`."""
    whole = restore_quarantined_rows(dataset)
    visited_venues = dataset.venues.index[dataset.visitor_counts > 0]
    for role, allowed, active, known in (
        ("user", train.users.index, dataset.users.index, whole.users.index),
        ("venue", train.venues.index, visited_venues, whole.venues.index),
    ):
        others = table[role].cat.categories.difference(allowed)
        if len(leaked := others.intersection(active)):
            where = "outside the filtered network" if is_links else "only in the test period"
            raise InputError(
                f"It has {format_count(len(leaked), role)} found {where}, such as {leaked[0]!r}. "
                "That is a sign of leakage: train on the split's train.csv alone."
            )
        if len(unknown := others.difference(known)):
            raise InputError(
                f"It has {format_count(len(unknown), role)} that this dataset lacks, such as "
                f"{unknown[0]!r}. Write the ids as they were given, and read them as text."
            )
        if len(others) == len(table[role].cat.categories):
            raise InputError(f"None of its {role}s is in the training data.")
