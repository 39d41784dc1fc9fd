"""Bind a template's parameters, check their constraints, and read and write parameter files."""
