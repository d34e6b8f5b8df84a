"""Infima and suprema of a closed form that is never negative, while its parameters move in a box."""
