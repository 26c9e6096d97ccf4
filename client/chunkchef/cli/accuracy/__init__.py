"""Measuring models on a folder of labelled files."""
