"""Answers as CSV, xlsx or JSON Lines files, written in memory that does not grow with a job."""

from chunkchef.service.exports.cells import records_json
from chunkchef.service.exports.entries import NO_TIME, Entries, Entry, entry_of
from chunkchef.service.exports.json_lines import write_json_lines
from chunkchef.service.exports.spreadsheets import write_csv, write_xlsx

__all__ = [
    "NO_TIME",
    "Entries",
    "Entry",
    "entry_of",
    "records_json",
    "write_csv",
    "write_json_lines",
    "write_xlsx",
]
