"""The basemap: its settings, its style for the page's theme, and its attribution.

Streamlit renders styles with Mapbox GL JS 1.13. It needs a token, and sends telemetry, only for
styles whose sources are hosted by Mapbox.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import streamlit as st

from lbsn_core.utils.errors import InputError
from lbsn_ui.shell.text import escape_markdown

OPENFREEMAP_HOST = "tiles.openfreemap.org"
DEFAULT_LIGHT_STYLE = f"https://{OPENFREEMAP_HOST}/styles/positron"
DEFAULT_DARK_STYLE = f"https://{OPENFREEMAP_HOST}/styles/dark"
# pydeck's sentinel for no basemap. Streamlit replaces a missing or empty style with Carto's.
NO_STYLE = "__MAP_STYLE__"

# The renderer's attribution control lies below the deck.gl canvas, where it receives no clicks,
# and collapses to a button on maps up to 640 px wide. It is replaced for OpenFreeMap, and kept
# expanded for other styles.
_CSS = """<style>
[class*=st-key-basemap-] { position: relative }
[class*=st-key-basemap-]:has(.basemap-attribution) .mapboxgl-ctrl-attrib { display: none }
[class*=st-key-basemap-] .mapboxgl-ctrl.mapboxgl-ctrl-attrib {
  min-height: 0; margin: 0; padding: 0 .4rem; border-radius: .4rem 0 0; font-size: 11px;
  color: #1C2730; background: rgb(255 255 255 / 80%) }
[class*=st-key-basemap-] .mapboxgl-ctrl.mapboxgl-ctrl-attrib > div { display: block }
[class*=st-key-basemap-] .mapboxgl-ctrl.mapboxgl-ctrl-attrib > button { display: none }
.basemap-attribution {
  position: absolute; right: 0; bottom: 0; padding: 0 .4rem; border-radius: .4rem 0 .5rem;
  font-size: 11px; line-height: 18px; text-align: right; color: light-dark(#3D4852, #C3CCD3);
  background: light-dark(rgb(255 255 255 / 80%), rgb(17 22 27 / 80%)) }
.basemap-attribution a { color: inherit; text-decoration: none }
.basemap-attribution a:hover { text-decoration: underline }
[class*=st-key-basemap-]:has([aria-label^="Close fullscreen"]) .basemap-attribution {
  position: fixed; z-index: 1000051 }
</style>"""
_OPENFREEMAP_ATTRIBUTION = (
    '<div class="basemap-attribution">'
    '<a href="https://openfreemap.org" target="_blank">OpenFreeMap</a> '
    '<a href="https://www.openmaptiles.org/" target="_blank">© OpenMapTiles</a> Data from '
    '<a href="https://www.openstreetmap.org/copyright" target="_blank">OpenStreetMap</a></div>'
)
# The browser sends `st.context.theme` with each rerun, but a change of theme causes none.
_THEME_OBSERVER = """
export default function ({data: serverTheme, parentElement, setTriggerValue}) {
  const app = document.querySelector(".stApp");
  function rerunIfStale() {
    const theme = getComputedStyle(app).colorScheme;
    if (theme === serverTheme) {
      parentElement.reportedTheme = null;
    } else if (theme !== parentElement.reportedTheme) {
      parentElement.reportedTheme = theme;
      setTriggerValue("theme", theme);
    }
  }
  parentElement.themeObserver?.disconnect();
  const observer = parentElement.themeObserver = new MutationObserver(rerunIfStale);
  observer.observe(app, {attributeFilter: ["class"]});
  rerunIfStale();
  return () => observer.disconnect();
}
"""


def get_style_urls() -> dict[str, str]:
    """Return the style URL, or `NO_STYLE`, for the themes "light" and "dark".

    `LBSN_BASEMAP` sets both, and `LBSN_BASEMAP_DARK` overrides the second unless `LBSN_BASEMAP`
    is `none`. Raises `InputError` if a value is neither empty, `none` nor an HTTP(S) URL.
    """
    style = _read_style_setting("LBSN_BASEMAP")
    dark_style = None if style == NO_STYLE else _read_style_setting("LBSN_BASEMAP_DARK")
    return {
        "light": style or DEFAULT_LIGHT_STYLE,
        "dark": dark_style or style or DEFAULT_DARK_STYLE,
    }


def _read_style_setting(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    if not value:
        return None
    if value.lower() == "none":
        return NO_STYLE
    if not _is_http_url(value):
        raise InputError(
            f"{variable} must be 'none' or the http(s) URL of a map style, not {value!r}."
        )
    if "{z}" in value:
        raise InputError(
            f"{variable} must be the URL of a map style (JSON), not the tile template {value!r}."
        )
    return value


def _is_http_url(value: str) -> bool:
    try:
        url = urlsplit(value)
        has_address = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return has_address and url.scheme in ("http", "https") and len(value.split()) == 1


@contextmanager
def open_basemap(key: str) -> Iterator[str]:
    """Yield the `map_style` for one chart drawn in the block, and overlay its attribution.

    `key` is unique on the page. An invalid setting shows a warning and yields `NO_STYLE`, so that
    a mistyped `none` sends no request.
    """
    theme = st.context.theme.type or "light"
    try:
        style_urls = get_style_urls()
    except InputError as error:
        st.warning(
            f"The map has no background. {escape_markdown(error)}", icon=":material/warning:"
        )
        style_urls = {theme: NO_STYLE}
    style_url = style_urls[theme]
    with st.container(key=f"basemap-{key}", gap=None):
        yield style_url
        is_openfreemap = urlsplit(style_url).hostname == OPENFREEMAP_HOST
        st.html(_CSS)
        if is_openfreemap:
            st.html(_OPENFREEMAP_ATTRIBUTION)
        if len(set(style_urls.values())) > 1:
            observe_theme = st.components.v2.component("theme_observer", js=_THEME_OBSERVER)
            observe_theme(key=f"theme-{key}", data=theme, height=0, on_theme_change=lambda: None)
