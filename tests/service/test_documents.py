from hypothesis import given
from hypothesis import strategies as st

from chunkchef.service.documents import Document, Page, TextFormat


@given(st.lists(st.text("ab\n", max_size=6), min_size=1).filter(any), st.data())
def test_an_excerpt_covers_any_span_with_its_page_breaks(texts, data):
    pages = tuple(Page(number=number, text=text) for number, text in enumerate(texts, 1))
    document = Document(format=TextFormat.TEXT, pages=pages)
    start = data.draw(st.integers(0, len(document.text) - 1))
    end = data.draw(st.integers(start + 1, len(document.text)))
    offset, excerpt = document.excerpt(start, end)
    assert offset <= start
    assert excerpt.text[start - offset : end - offset] == document.text[start:end]
    breaks = [at for at, _ in document.page_starts() if start < at < end]
    assert [at + offset for at, _ in excerpt.page_starts() if start < at + offset < end] == breaks
