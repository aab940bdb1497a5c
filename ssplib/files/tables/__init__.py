"""Tables: from bytes or frames to cells, and from cells to typed columns."""
