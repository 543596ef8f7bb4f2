"""Downloading an experiment's split, and uploading the results of an external model."""

from functools import partial
from pathlib import Path
from typing import cast

import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.links import LinksSettings
from lbsn_core.io.limits import LIMITS, VISITOR_LIMITS
from lbsn_core.io.sources import Upload
from lbsn_core.methods.imported import MAX_LABEL_LENGTH, ImportedMethod, ImportedVectors
from lbsn_core.services.import_store import ImportRepository
from lbsn_core.services.imports import IMPORT_CLASSES, import_results, list_training_sets
from lbsn_core.services.split_export import (
    DEFAULT_SAMPLE,
    export_link_split,
    export_ranking_split,
    format_splits_zip,
)
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import format_count
from lbsn_core.utils.settings import compute_key
from lbsn_ui.components.confirmation import show_delete_button
from lbsn_ui.components.downloads import show_download_button
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown

type Experiment = ComparisonSettings | LinksSettings

_SELECTION_KEY = "own"
_UPLOAD_COUNT_KEY = "own-upload-count"
_FORMATS = {
    "scores": "A table with the columns user, venue and score. Pairs that it lacks rank last.",
    "vectors": "Word2vec text, keyed `user:ID` and `venue:ID`. Pairs score their cosine.",
}


def add_own_models[S: Experiment](page: Page, settings: S) -> S:
    """Show the section "Your own model", and return `settings` with the selected imports.

    With an import, a link prediction is narrowed to one sample size and one sampling.
    """
    repository = ImportRepository(page.workspace, page.dataset)
    stored = repository.list_imports()
    panel = st.expander("Your own model", key="own-model", bind="query-params")
    narrowed = _narrow_settings(settings)
    if not (panel.open or stored):
        return settings
    usable: dict[str, ImportedMethod] = {}
    with panel, show_errors():
        digests = page.get_cached(
            ("training digests", narrowed.model_dump_json(exclude={"methods"})),
            lambda: tuple(train.digest for train in list_training_sets(narrowed, page.dataset)),
        )
        usable = {method.label: method for method in stored if method.trained_on == digests}
        if panel.open:
            _show_split_download(page.dataset, narrowed)
            with show_errors():
                if method := show_import_form(page, narrowed):
                    _store_import(repository, method, usable)
            for method in stored:
                _show_import_row(repository, method, method.trained_on == digests)
    if not usable:
        return settings
    # Not `bind`, which leaves the URL unchanged when an upload sets a new widget's value.
    linked = _read_selection()
    st.session_state[_SELECTION_KEY] = [label for label in usable if label in linked]
    others = [label for label in linked if label not in usable]  # Selected for another split.
    labels = st.multiselect(
        "Your models",
        list(usable),
        key=_SELECTION_KEY,
        on_change=lambda: _write_selection([*others, *st.session_state[_SELECTION_KEY]]),
        placeholder="None in this run",
        help="Those that you added for this split. Each is one more row in the results.",
    )
    if not labels:
        return settings
    if narrowed != settings:
        st.caption("With a model of your own, the run uses only the sample that it was trained on.")
    methods = (*settings.methods, *(usable[label] for label in labels))
    return cast(S, narrowed.model_copy(update={"methods": methods}))


def _read_selection() -> list[str]:
    return (selection.get_value("own") or "").splitlines()  # A label has no line break.


def _write_selection(labels: list[str]) -> None:
    selection.set_value("own", "\n".join(dict.fromkeys(labels)) or None)


def _narrow_settings[S: Experiment](settings: S) -> S:
    """Keep one sample of a link prediction: the size nearest to 10%, with the first sampling."""
    if not isinstance(settings, LinksSettings):
        return settings
    sample = min(settings.samples, key=lambda share: abs(share - DEFAULT_SAMPLE))
    return settings.model_copy(update={"samples": (sample,), "samplings": settings.samplings[:1]})


def _show_split_download(dataset: Dataset, settings: Experiment) -> None:
    if isinstance(settings, LinksSettings):
        sample, sampling = settings.samples[0], settings.samplings[0]
        seeds = list(map(settings.get_seed, range(settings.repeats)))
        export = partial(export_link_split, dataset, settings.protocol, sample, sampling)
        steps = (
            f"Download the {sample:.0%} {sampling} sample: {format_count(len(seeds), 'split')}, "
            "one for each repeat. Train on each `train.csv`, score its `pairs.csv`, and add one "
            "file for each split, named so that they sort by seed."
        )
    else:
        seeds, export = [settings.seed], partial(export_ranking_split, dataset, settings.protocol)
        steps = (
            "Download the split that the protocol above makes, train on its `train.csv` alone, and "
            "add the result. To cover training noise, add three files, each from its own fit."
        )
    st.caption(steps)
    show_download_button(
        "Download the split",
        lambda: format_splits_zip(list(map(export, seeds))),
        "split.zip",
        "application/zip",
    )


def show_import_form(page: Page, settings: Experiment | None = None) -> ImportedMethod | None:
    """Show an uploader, and return the method that it reads when its button is clicked.

    Without `settings`, it takes one file of vectors for the whole dataset. Raises `InputError` as
    `import_results` does.
    """
    limits = VISITOR_LIMITS if page.is_visitor else LIMITS
    # A new key empties the form after an import, so a second click adds nothing.
    upload_count = st.session_state.setdefault(_UPLOAD_COUNT_KEY, 0)
    kind = "vectors"
    if settings:
        kind = st.segmented_control(
            "Your results are",
            list(IMPORT_CLASSES),
            default="scores",
            required=True,
            format_func=str.capitalize,
        )
    uploaded = st.file_uploader(
        _FORMATS[kind],
        accept_multiple_files=bool(settings),
        key=f"own-files-{upload_count}",
        max_upload_size=limits.max_bytes // 1_000_000,
    )
    files = uploaded if isinstance(uploaded, list) else [uploaded] if uploaded else []
    files = sorted(files, key=lambda file: (len(file.name), file.name))
    default_name = Path(files[0].name).stem[:MAX_LABEL_LENGTH] if len(files) == 1 else "My model"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name of your model",
            max_chars=MAX_LABEL_LENGTH,
            placeholder=default_name,
            key=f"own-name-{upload_count}",
            width=240,
        )
        if not st.button("Add model", disabled=not files, icon=":material/upload:") or not files:
            return None
    sources = [Upload(file.name, file.getvalue()) for file in files]
    placeholder = IMPORT_CLASSES[kind](label=name.strip() or default_name)
    with st.spinner("Reading your results"):
        return import_results(placeholder, sources, page.dataset, settings, limits)


def reset_import_form() -> None:
    """Empty the form of `show_import_form`, and rerun the page."""
    st.session_state[_UPLOAD_COUNT_KEY] += 1
    st.rerun()


def _store_import(
    repository: ImportRepository, method: ImportedMethod, usable: dict[str, ImportedMethod]
) -> None:
    if usable.get(method.label, method) != method:
        raise InputError(f"You already have a model named {method.label!r}. Choose another name.")
    repository.save_import(method)
    _write_selection([*_read_selection(), method.label])
    reset_import_form()


def _show_import_row(repository: ImportRepository, method: ImportedMethod, is_usable: bool) -> None:
    details = [method.title, format_count(len(method.contents), "file")]
    if isinstance(method, ImportedVectors):
        details.append("also on Embedding space")
    if not is_usable:
        details.append("trained on another split, so not offered here")
    with st.container(horizontal=True, vertical_alignment="center"):
        text = f"**{escape_markdown(method.label)}** :gray[· {' · '.join(details)}]"
        st.markdown(text, width="stretch")
        show_delete_button(
            kind="upload",
            target_id=compute_key(method.describe()),
            name=method.label,
            consequences="Finished runs keep their results.",
            on_confirm=partial(repository.delete_import, method),
        )
