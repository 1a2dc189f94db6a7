"""Sizes, in points, and colours that the charts and all three formats share."""

PAGE_MARGIN = 56.64
TEXT_WIDTH = 482.0  # A4 less the margins

FAMILY = "Source Sans Pro"
TITLE_SIZE = 22.0
SUBTITLE_SIZE = 11.5
HEADING_SIZE = 15.0
SUBHEADING_SIZE = 11.5
HEADLINE_SIZE = 13.5
PROMINENT_SIZE = 11.5
BODY_SIZE = 10.5
SMALL_SIZE = 9.0
TABLE_SIZE = 9.5
CODE_SIZE = 8.5
KEY_VALUE_SIZE = 19.0
FOOTER_SIZE = 8.5
CHART_SIZE = 8.5
CHART_TITLE_SIZE = 9.5

CELL_PADDING = 6.0
BOX_PADDING = 10.0
KEY_GAP = 10.0
BULLET_INDENT = 14.0

INK = "#1c2530"
MUTED = "#56616e"
RULE = "#c5ccd4"
GRID = "#e6e9ed"
TINT = "#f1f5f9"
ACCENT = "#14507f"

# Okabe and Ito's blue and vermilion stay distinct under the common kinds of colour blindness.
BLUE = "#0072b2"
VERMILION = "#d55e00"
ROLE_COLOURS = {
    "data": INK,
    "fit": BLUE,
    "forecast": BLUE,
    "sample": "#6f8fa8",
    "reference": MUTED,
    "highlight": VERMILION,
    "landmark": VERMILION,
}
GROUP_COLOURS = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK, "#8c6d31")
HEAT_COLOURS = ("#08467e", "#6baed6", "#f7f7f7", "#f2a366", "#a63c00")
MISSING_COLOUR = "#9aa3ad"
