"""Which rows of a document print the records of an answer, and the citations that follow from that."""
