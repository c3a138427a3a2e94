"""zip (PKWARE's APPNOTE), accepted only where every honest way of reading it gives the same files."""
