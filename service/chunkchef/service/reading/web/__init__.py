"""HTML, and EPUB books, which are made of it."""
