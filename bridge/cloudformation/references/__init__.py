"""Find the dynamic references in a template, and the property that each one reaches."""
