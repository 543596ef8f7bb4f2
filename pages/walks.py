"""The former address of the walk preview, which is part of Train."""

import streamlit as st

st.switch_page("pages/train.py", query_params=st.query_params.to_dict())
