"""Claims about networks, decided by computing both sides."""
