"""Findings in a template: the rules, and what pinning cures."""
