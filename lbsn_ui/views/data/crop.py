"""The upload form's choice of an area and a period to keep while files are read."""

from datetime import date

import streamlit as st

from lbsn_core.data.filters import Filter
from lbsn_core.io.downloads import CITIES

_BOX = "A box"
_EDGE_LIMITS = {"South": 90.0, "West": 180.0, "North": 90.0, "East": 180.0}
_DATE_RANGE = date(1901, 1, 1), date(2099, 12, 31)


def show_crop_form(batch: int) -> Filter | None:
    """Show the widgets of upload number `batch`, and return their filter, or None if it is empty.

    Raises `InputError` if the dates or the edges are in the wrong order.
    """
    key = f"data-crop-{batch}"
    with st.expander("Keep only one area or period", icon=":material/crop:"):
        st.caption("Other rows are dropped as the files are read, so much larger files can load.")
        with st.container(horizontal=True):
            region = st.selectbox(
                "Area", [_BOX, *CITIES], None, placeholder="Anywhere", key=f"{key}-area", width=200
            )
            first_day, last_day = (
                st.date_input(
                    label, None, *_DATE_RANGE, key=f"{key}-{label}", format="YYYY-MM-DD", width=160
                )
                for label in ("From", "Until")
            )
        area = CITIES[region][0] if region in CITIES else None
        if region == _BOX:
            with st.container(horizontal=True):
                south, west, north, east = (
                    st.number_input(
                        edge,
                        -limit,
                        limit,
                        -limit if edge in ("South", "West") else limit,
                        format="%.4f",
                        key=f"{key}-{edge}",
                        width=160,
                    )
                    for edge, limit in _EDGE_LIMITS.items()
                )
            area = south, west, north, east
    crop = Filter(area=area, first_day=first_day, last_day=last_day)
    return crop if str(crop) else None
