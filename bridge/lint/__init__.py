"""Findings in a template: the rules, what pinning cures, and what the template silences."""
