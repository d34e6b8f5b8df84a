"""Readers and writers of network and evidence files."""
