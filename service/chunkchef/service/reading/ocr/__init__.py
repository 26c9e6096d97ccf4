"""The built-in OCR engine. Importing it loads OpenCV, so only OCR workers do."""

from chunkchef.service.reading.ocr.engine import recognize

__all__ = ["recognize"]
