"""Lower and upper answers of a program whose parameters have ranges."""
