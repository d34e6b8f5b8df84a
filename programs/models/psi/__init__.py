"""The first-order part of the language of PSI, read into the same source tree as Python."""
