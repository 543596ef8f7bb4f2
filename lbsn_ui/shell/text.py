"""Escape and format text for display."""

import html
import re
from collections import Counter
from collections.abc import Mapping

_WORD_JOINER = "\u2060"


def escape_markdown(text: object) -> str:
    """Return `text` on one line, escaped for Streamlit's labels, headings, captions and alerts."""
    one_line = " ".join(str(text).split())
    # URLs, e-mail addresses and :shortcodes: are parsed after unescaping, so split them too.
    one_line = re.sub(r"(?<=:)(?=\S)|(?<=@)|(?<=www)(?=\.)", _WORD_JOINER, one_line, flags=re.I)
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", one_line)


def escape_plotly(text: object) -> str:
    """Escape the HTML that Plotly would interpret in names, ticks and hover text."""
    return html.escape(str(text), quote=False)


def format_duration(seconds: float) -> str:
    """Round `seconds` to whole seconds (at least 1), whole minutes or tenths of an hour."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def disambiguate_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Append the first 4 characters of its key to each label that occurs more than once."""
    counts = Counter(labels.values())
    return {
        key: f"{label} ({key[:4]})" if counts[label] > 1 else label for key, label in labels.items()
    }
