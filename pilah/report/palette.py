"""One colour for each class, the same in every drawing and chart."""

INK, MUTED, RULE, PAPER = "#1c2430", "#5d6877", "#c9d0da", "#ffffff"

# The first seven are Okabe and Ito's, which stay apart for colour-blind readers.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442"),
    *("#6a3d9a", "#8c564b", "#7f7f7f", "#b2df8a", "#e31a1c", "#17374f", "#fb9a99"),
    *("#808000", "#cab2d6", "#00ced1", "#800040", "#d2b48c", "#2f6b1f"),
)


def colour(code: int) -> str:
    return _COLOURS[code % len(_COLOURS)]


def tint(code: int, strength: float = 0.16) -> str:
    """The class's colour thinned with white, for text to stand on."""
    channels = bytes.fromhex(colour(code)[1:])
    return "#" + bytes(round(255 - strength * (255 - channel)) for channel in channels).hex()
