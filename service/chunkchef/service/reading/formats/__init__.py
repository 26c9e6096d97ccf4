"""Readers of the formats that hold their text as text: Office, web, mail and plain files."""
