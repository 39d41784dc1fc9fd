"""Evaluate intrinsic functions and conditions as far as they are known before a deploy."""
