"""Word processors' documents: docx, doc, odt and RTF."""
