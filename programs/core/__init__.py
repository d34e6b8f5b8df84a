"""The one language that every reader writes and every engine runs."""
