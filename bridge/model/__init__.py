"""Addresses, entries, dynamic references and problems: the records that every layer shares."""
