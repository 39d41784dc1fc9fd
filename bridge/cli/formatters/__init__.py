"""Reports as text, JSON, Markdown and annotations."""
