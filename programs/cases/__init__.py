"""Programs as test cases: drawing them at random, tagging them and shrinking them."""
