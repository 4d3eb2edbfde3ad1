"""Logic as plain data: literals, truth tables, gates, blocks of cells, and the facts that a proof needs."""
