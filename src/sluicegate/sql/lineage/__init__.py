"""Column lineage within one query: read its outline once, then trace that for given tables."""
