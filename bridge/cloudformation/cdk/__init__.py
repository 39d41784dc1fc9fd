"""Stacks that a CDK app synthesizes."""
