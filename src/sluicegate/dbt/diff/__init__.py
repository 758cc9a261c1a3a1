"""The data diff: how two sets of a table's rows differ, worked out in the warehouse."""
