"""Clicks on the empty parts of a map, which `st.pydeck_chart` does not report."""

from collections.abc import Callable

import streamlit as st

# Streamlit exposes no handle on the Deck instance, so it is read from the React component that
# owns the canvas. A drag also ends in a click event, which is ignored.
_CLICK_LISTENER = """
const MAX_DRAG_PIXELS = 5;

function findDeck(element) {
  const key = Object.keys(element).find(name => name.startsWith("__reactFiber$"));
  for (let fiber = element[key]; fiber; fiber = fiber.return)
    for (let hook = fiber.memoizedState; hook; hook = hook.next)
      if (hook.memoizedState?.current?.deck) return hook.memoizedState.current.deck;
}

export default function ({data: selector, parentElement, setTriggerValue}) {
  parentElement.listeners?.abort();
  const listeners = parentElement.listeners = new AbortController();
  const options = {capture: true, signal: listeners.signal};
  document.addEventListener("pointerdown", event => parentElement.pointerDown = event, options);
  document.addEventListener("click", ({target, clientX, clientY}) => {
    const canvas = target.closest(selector)?.querySelector("#deckgl-overlay");
    const start = parentElement.pointerDown;
    if (!canvas || !start || target.closest("button, a")) return;
    if (Math.hypot(clientX - start.clientX, clientY - start.clientY) > MAX_DRAG_PIXELS) return;
    const deck = findDeck(canvas), box = canvas.getBoundingClientRect();
    const x = clientX - box.left, y = clientY - box.top;
    if (!deck.pickObject({x, y}))
      setTriggerValue("position", deck.getViewports()[0].unproject([x, y]));
  }, options);
  return () => listeners.abort();
}
"""


def handle_empty_clicks(map_key: str, on_click: Callable[[dict[str, float]], None]) -> None:
    """Call `on_click` with the `lat` and `lon` of a click that hits no object of a map.

    `map_key` is the `key` that was passed to `show_map`.
    """
    key = f"{map_key}-position"

    def handle_position() -> None:
        if position := st.session_state[key].position:
            lon, lat = position
            on_click({"lat": round(lat, 5), "lon": round((lon + 180) % 360 - 180, 5)})

    listen = st.components.v2.component("map_click_listener", js=_CLICK_LISTENER)
    selector = f".st-key-{map_key} [data-testid=stDeckGlJsonChart]"
    listen(key=key, data=selector, height=0, on_position_change=handle_position)
