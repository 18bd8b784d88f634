"""Findings in plain words. Every word that states one is chosen by the results."""
