"""Colours as PDFium gives them."""

# Red, green, blue and opacity, each up to 255.
Colour = tuple[int, int, int, int]

BLACK: Colour = (0, 0, 0, 255)
WHITE: Colour = (255, 255, 255, 255)
# #F8F8F8 on white cannot be read; #EEEEEE can.
MIN_CONTRAST = 12


def blends_in(ink: Colour, ground: Colour) -> bool:
    contrast = max(abs(ink[0] - ground[0]), abs(ink[1] - ground[1]), abs(ink[2] - ground[2]))
    return contrast * ink[3] / 255 < MIN_CONTRAST


def is_pale(ink: Colour) -> bool:
    """Whether it has less than half of black's contrast on white, by its colour or its transparency."""
    return (255 - min(ink[:3])) * ink[3] < 255 * 255 / 2
