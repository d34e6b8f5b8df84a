"""What is read off a program's generating function."""
