"""The tuning loop: change parameters, see the walks, score an attempt, and adopt the best."""

import streamlit as st

from lbsn_core.methods.embedding import WalkMethod
from lbsn_core.services.tuning import AttemptRepository, prepare_worker
from lbsn_ui.shell.frame import open_page, show_errors
from lbsn_ui.shell.progress import show_job_status
from lbsn_ui.views.train import state
from lbsn_ui.views.train.attempts import show_attempts
from lbsn_ui.views.train.form import show_form
from lbsn_ui.views.train.models import show_models
from lbsn_ui.views.train.projection import show_projection
from lbsn_ui.views.train.scores import show_scores
from lbsn_ui.views.train.walks import show_walk_preview

POLL_SECONDS = 0.3

with open_page("Train", "Which parameters give the best lists?") as page:
    repository = AttemptRepository(page.workspace, page.entry.digest)
    state.restore_form(repository)
    method = show_form(page)

    # Filled with the scores first, so that neither the walks nor the projection delays them.
    walks_column, scores_column = st.columns(2, border=True)
    attempts_section, details_section = st.container(), st.container()
    with scores_column.container():
        key = state.get_selected_key(page)
        is_running = key is not None and show_job_status(page, key, POLL_SECONDS)
    attempts = repository.list_attempts()
    if attempt := state.find_selected_attempt(attempts, key):
        with scores_column, show_errors():
            show_scores(page, attempt, attempts)
        with attempts_section, show_errors():
            st.subheader("Attempts", anchor=False)
            show_attempts(page, attempts, attempt)
    elif not is_running:
        scores_column.info(
            "Move a slider, and the walks follow at once. Press **Train** to fit these "
            "parameters: their validation scores appear here beside those of NBI, a quick "
            "baseline, with a picture of the vectors.",
            icon=":material/info:",
        )

    st.subheader("Trained models", anchor=False)
    show_models(page)
    with walks_column, show_errors():
        if isinstance(method, WalkMethod):
            show_walk_preview(page, method, details_section)
        else:
            st.caption(f"{method.title} uses no random walks, so there are none to show.")
    if attempt:
        with scores_column, show_errors():
            show_projection(page, attempt)
    prepare_worker(page.jobs)
