"""Closed forms: how they are held, evaluated, simplified and written."""
