"""The edits that make a root's code read its keys. Only the report uses them."""
