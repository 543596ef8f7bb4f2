"""The colours of charts and figures. The dashboard's theme, in config.toml, lists the same."""

# Okabe and Ito's palette for the colour-blind, extended. Legible on light and dark backgrounds.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9",
    "#D55E00", "#8C6BB1", "#B5A800", "#8C613C", "#8A8F98",
)  # fmt: skip
BLUE, ORANGE, GREEN, PINK, SKY, RED, PURPLE, OLIVE, BROWN, GREY = PALETTE
# Pink is reserved for the selection, and grey for ungrouped items.
GROUP_COLOURS = (BLUE, ORANGE, GREEN, SKY, RED, PURPLE, OLIVE, BROWN)
