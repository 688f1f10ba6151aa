"""Dynamic task mapping: one task in the graph, and as many instances as there turn out to be items."""
