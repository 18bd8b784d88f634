"""Findings as sentences, tables and charts, for the terminal, the report and the site."""
