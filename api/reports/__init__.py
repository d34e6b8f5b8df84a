"""Results as text, JSON, CSV, LaTeX and HTML."""
