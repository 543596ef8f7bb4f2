"""The confirmation dialog that precedes every deletion."""

from collections.abc import Callable

import streamlit as st

from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown


def show_delete_button(
    *, kind: str, target_id: str, name: str, consequences: str, on_confirm: Callable[[], None]
) -> None:
    """Show a Delete button that opens a modal confirmation for one target.

    Args:
        kind: The target's type as shown to the user, such as "model".
        target_id: Unique among targets of this `kind`. It is part of each widget key, so a click
            that reaches the server late cannot apply to another target.
        name: The target's name, unescaped.
        consequences: Markdown that states what else is deleted and what is kept.
        on_confirm: Deletes the target. Must be idempotent, since another tab may delete it first.
            If it raises `InputError` or `OSError`, the dialog stays open and shows the message.
    """
    key = f"delete-{kind}-{target_id}"

    @st.dialog(f"Delete this {kind}?")
    def show_dialog() -> None:
        st.markdown(f"**{escape_markdown(name)}**")
        st.markdown(f"{consequences} This cannot be undone.")
        with st.container(horizontal=True):
            is_confirmed = st.button(f"Delete this {kind}", f"confirm-{key}", type="primary")
            if st.button("Keep it", f"keep-{key}"):
                st.rerun()
        if is_confirmed:
            with show_errors():
                on_confirm()
                st.toast(f"Deleted **{escape_markdown(name)}**.", icon=":material/delete:")
                st.rerun()

    if st.button("Delete", key, icon=":material/delete:"):
        show_dialog()
