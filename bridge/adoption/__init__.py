"""`init`: a manifest from existing templates, parameter files and Terraform code.

repository.py finds the stacks (stacks/) and the roots (roots/), and draft.py merges what they read into keys.
From that draft, manifest_text.py writes the manifest, report.py the report, and verify/ the comparison.
"""
