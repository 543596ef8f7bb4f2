"""The tab of the Campaign page that shows the backtest."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from lbsn_core.campaign import verdicts
from lbsn_core.campaign.backtest import BacktestReport
from lbsn_ui.components.charts import CUSTOMER, GREY, show_chart


def show_backtest(report: BacktestReport, outcomes: pd.DataFrame | None) -> None:
    """Show `report` and the `outcomes` of this plan, which are None if it has no history."""
    if summary := verdicts.summarise_backtest(report):
        st.markdown(f"**{summary}**")
    st.caption(verdicts.describe_backtest(report))
    text_column, chart_column = st.columns([5, 4], gap="medium")
    with text_column:
        st.subheader("This plan, tried on the past", anchor=False)
        if outcomes is None:
            st.caption("Nobody had been here by that date, so there is no plan to check.")
        else:
            _show_outcomes(outcomes)
        heading = f"The standard plan, summed over {report.venue_count} venues"
        st.subheader(heading, anchor=False, help="Drawn at random.")
        _show_outcomes(report.totals)
    with chart_column:
        st.subheader(
            "Do the chances come true?", anchor=False, help="Points on the line were right."
        )
        _show_calibration(report.calibration)
    st.subheader("People who came, by way of choosing them", anchor=False)
    st.dataframe(
        verdicts.tabulate_rules(report.totals), hide_index=True, placeholder="", width="content"
    )


def show_openings(report: BacktestReport) -> None:
    """Show how the invitation list and the rules did at real openings."""
    st.markdown(verdicts.describe_openings(report))
    if report.opening_count:
        st.dataframe(
            verdicts.tabulate_rules(report.opening_totals), hide_index=True, width="content"
        )


def _show_outcomes(outcomes: pd.DataFrame) -> None:
    lines = verdicts.describe_outcomes(outcomes)
    st.markdown("\n".join("- **" + line.replace(":", ":**", 1) for line in lines))


def _show_calibration(bins: pd.DataFrame) -> None:
    if bins.empty:
        st.caption("There were too few visits to tell.")
        return
    min_value = bins["chance"].min() / 2
    figure = go.Figure(layout={"showlegend": False})
    figure.add_scatter(
        x=[min_value, 1], y=[min_value, 1], mode="lines", line_color=GREY, hoverinfo="skip"
    )
    figure.add_scatter(
        x=bins["chance"],
        y=bins["came"].clip(lower=min_value),
        customdata=bins[["pairs", "came"]],
        mode="markers",
        marker={"color": CUSTOMER, "size": 10},
        hovertemplate="Of %{customdata[0]:,} given %{x:.2%}, %{customdata[1]:.2%} came",
        name="",
    )
    axis = {"type": "log", "dtick": 1, "tickformat": "~%"}
    figure.update_xaxes(title="Chance given", **axis).update_yaxes(title="Share who came", **axis)
    show_chart(figure, 380)
