"""Presentations: pptx, ppt and odp."""
