"""Write cookies from the page, because Streamlit can only read them."""

from typing import Literal

import streamlit as st


def write_cookie(
    name: str, value: str, max_age_seconds: int, same_site: Literal["Lax", "Strict"]
) -> None:
    """Set a cookie in the browser. `name` and `value` are not escaped, so validate them first."""
    attributes = f"path=/; max-age={max_age_seconds}; SameSite={same_site}"
    st.sidebar.html(
        f"<script>document.cookie = '{name}={value}; {attributes}'"
        " + (location.protocol === 'https:' ? '; Secure' : '')</script>",
        unsafe_allow_javascript=True,
    )
