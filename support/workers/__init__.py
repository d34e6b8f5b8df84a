"""Work in other processes, which can be watched and killed: one for a command, or a pool for many cases."""
