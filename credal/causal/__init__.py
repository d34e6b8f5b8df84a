"""Bounds on causal effects and counterfactuals, from a graph and observed records."""
