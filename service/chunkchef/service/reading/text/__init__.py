"""Files that are text: plain, Markdown, JSON and XML."""
