"""Makes tables from cells whose rows and columns the file states."""
