"""The reference for models in Python, which is Python itself. It shares nothing with the reader or an engine."""
