"""Decide which references are pinned, and make the copy of the template."""
