"""Finish what a pinned stack is deployed with: its parameter file, and its copy's paths and guards."""
