"""Change a YAML or JSON file in chosen places, and keep every other byte."""
