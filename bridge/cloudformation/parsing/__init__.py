"""Read a template: its sections, intrinsic functions and scalars, with their positions."""
