"""Logic as plain data: literals, truth tables, gates, blocks of cells, and facts for the proof."""
