"""Discards clicks in the browser: repeated destructive ones, and starts with an invalid input."""

import streamlit as st

# A dialog that opens or closes, or a list that loses a row, puts another control under the
# pointer. Only the browser knows the pointer's position, so it discards the repeated click.
# The script has no less-than sign, which the sanitizer of `st.html` could read as a tag.
_REPEAT_CLICK_GUARD = """<script>
(() => {
  if (window.lbsnRepeatClickGuard) return;
  window.lbsnRepeatClickGuard = true;
  const TIMEOUT_MS = 1000, RADIUS_PX = 8;
  const selectButtons = (...keyPrefixes) =>
    keyPrefixes.map(prefix => `[class*="st-key-${prefix}-"] button`).join();
  const DESTRUCTIVE = selectButtons("confirm-delete", "cancel", "dismiss");
  const GUARDED = `${DESTRUCTIVE},${selectButtons("delete")}`;
  let lastClick = null;

  function filterEvent(event) {
    if (event.type === "click" && event.detail === 0) return;  // Keyboard activation.
    const {clientX: x, clientY: y, timeStamp, target} = event;
    if (lastClick && Math.hypot(x - lastClick.x, y - lastClick.y) > RADIUS_PX) lastClick = null;
    if (event.type === "pointermove") return;
    const isGuarded = target.closest?.(GUARDED);
    // A mouse must move before it activates another guarded button. Touch has only the timeout.
    const isLocked = lastClick?.requiresMove && isGuarded;
    if (isLocked || lastClick?.timeStamp + TIMEOUT_MS > timeStamp) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (event.type === "click" && isGuarded) {
      const requiresMove = event.pointerType === "mouse" && target.closest(DESTRUCTIVE);
      lastClick = {x, y, timeStamp, requiresMove};
    }
  }
  for (const type of ["pointermove", "pointerdown", "pointerup", "mousedown", "mouseup", "click"])
    window.addEventListener(type, filterEvent, true);
})();
</script>"""
# Streamlit marks a number outside a widget's bounds, and leaves the previous value on the server.
_INVALID_INPUT_GUARD = """<script>
(() => {
  if (window.lbsnInvalidInputGuard) return;
  window.lbsnInvalidInputGuard = true;
  const STARTS = '[data-testid="stBaseButton-primary"], [class*="st-key-start-"] button';
  window.addEventListener("click", event => {
    const main = event.target.closest?.(STARTS)?.closest('[data-testid="stMain"]');
    const inputs = main?.querySelectorAll('input[aria-invalid="true"]') ?? [];
    const invalid = [...inputs].find(input => input.checkVisibility());
    if (!invalid) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    invalid.focus();
  }, true);
})();
</script>"""


def install_repeat_click_guard() -> None:
    """Discard a click that repeats, at the same position, a click on a destructive button.

    Applies to buttons whose keys start with `delete-`, `confirm-delete-`, `cancel-` or `dismiss-`,
    until the browser reloads the page. Repeated calls have no further effect.
    """
    st.html(_REPEAT_CLICK_GUARD, width="content", unsafe_allow_javascript=True)


def install_invalid_input_guard() -> None:
    """Make a click on a primary or `start-` button focus a visible invalid input instead."""
    st.html(_INVALID_INPUT_GUARD, width="content", unsafe_allow_javascript=True)
