"""Keeps records, scans and decisions in the database. Reach it through `collusion_edx.api`."""
