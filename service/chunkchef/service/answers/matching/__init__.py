"""The one matcher of an answer's values to the text that they were read from."""

from chunkchef.service.answers.matching.conventions import Conventions, conventions_of
from chunkchef.service.answers.matching.printed import Printed
from chunkchef.service.answers.matching.wanted import Scalar, Wanted, opposite, want
from chunkchef.service.answers.matching.words import Span

__all__ = ["Conventions", "Printed", "Scalar", "Span", "Wanted", "conventions_of", "opposite", "want"]
