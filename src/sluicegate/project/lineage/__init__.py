"""Column lineage across a project, worked out with no warehouse."""
