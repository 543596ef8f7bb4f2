"""Keeps the axis ranges of a Plotly chart when its figure changes."""

import plotly.graph_objects as go
import streamlit as st

# Streamlit mounts a new chart for every changed figure, which discards `uirevision` state, and it
# sends no zoom event to the server. So the browser stores the ranges, by `layout.meta.zoomKey`.
# The script has no less-than sign, which the sanitizer of `st.html` could read as a tag.
_ZOOM_SCRIPT = """<script>
(() => {
  if (window.lbsnZoomRanges) return;
  const storedRanges = window.lbsnZoomRanges = new Map(), trackedPlots = new WeakSet();
  const getKey = plot => plot.layout?.meta?.zoomKey;
  const getRanges = ({layout}) =>
    JSON.stringify({"xaxis.range": layout.xaxis.range, "yaxis.range": layout.yaxis.range});

  function restoreRanges(plot) {
    const ranges = storedRanges.get(getKey(plot));
    if (ranges && plot.isConnected && !plot._dragging && ranges !== getRanges(plot))
      window.Plotly.relayout(plot, JSON.parse(ranges));
  }

  function trackPlot(plot) {
    trackedPlots.add(plot);
    plot.on("plotly_relayout", changes => {
      if (Object.keys(changes).some(name => /^[xy]axis\\.(auto)?range/.test(name)))
        storedRanges.set(getKey(plot), getRanges(plot));
    });
    // Deferred, because a user's own change is drawn before its `plotly_relayout` event.
    plot.on("plotly_afterplot", () => requestAnimationFrame(() => restoreRanges(plot)));
    restoreRanges(plot);
  }

  function trackNewPlots() {
    for (const plot of document.getElementsByClassName("js-plotly-plot"))
      if (plot.on && getKey(plot) && !trackedPlots.has(plot)) trackPlot(plot);
  }
  new MutationObserver(trackNewPlots).observe(document.body, {childList: true, subtree: true});
  trackNewPlots();
})();
</script>"""


def install_zoom_keeper() -> None:
    """Enable `set_zoom_key` until the browser reloads. Repeated calls have no further effect."""
    with st.sidebar:  # The frame's style hides scripts there, so that they add no layout gap.
        st.html(_ZOOM_SCRIPT, width="content", unsafe_allow_javascript=True)


def set_zoom_key(figure: go.Figure, zoom_key: str) -> None:
    """Make `figure` open at the ranges that the user last gave any figure with `zoom_key`."""
    figure.update_layout(meta={"zoomKey": zoom_key})
