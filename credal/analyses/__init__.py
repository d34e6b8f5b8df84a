"""What people do with networks, each as a layer on the one solver: decide, classify, explain and test robustness."""
