"""SGCL: its syntax, and the checks that a program passes before it runs."""
