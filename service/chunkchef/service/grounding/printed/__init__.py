"""The one matcher of an answer's values to the text that they were read from."""

from chunkchef.service.grounding.printed.search import Printed
from chunkchef.service.grounding.printed.wanted import Scalar, Wanted, opposite, want, whole_key
from chunkchef.service.grounding.printed.words import Span

__all__ = ["Printed", "Scalar", "Span", "Wanted", "opposite", "want", "whole_key"]
