"""Tests and monitors that are added from a table's page: spelled, tried, saved and removed."""
