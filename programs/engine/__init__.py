"""The generating function of a program, built statement by statement."""
