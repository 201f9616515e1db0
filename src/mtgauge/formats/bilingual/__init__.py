"""XLIFF, TMX and PO: read as segments, and written back with nothing changed but our additions."""
