"""Why a file's text may not be what its author wrote."""

from msgspec import Struct


class EncodingDoubt(Struct, frozen=True, kw_only=True):
    """The file's bytes may be in another encoding than they were read in."""

    read_as: str
    # The likeliest other encoding that gives different text; empty if none is known.
    other: str = ""
    # The first word that differs, in each of the two. Without `other`, the first that could not be read.
    word: str
    other_word: str = ""

    @property
    def message(self) -> str:
        cause = (
            f'the encoding is in doubt: "{self.word}" was read as {self.read_as}, '
            f'but is "{self.other_word}" in {self.other}'
            if self.other
            else f'some bytes are not valid {self.read_as} and were replaced, as in "{self.word}"'
        )
        return f"{cause}; if the text is wrong, name the file's encoding in textEncoding"
