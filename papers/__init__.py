"""The tables, figures and worked examples of the two papers, rebuilt through the public API."""
