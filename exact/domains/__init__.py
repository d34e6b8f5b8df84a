"""The numbers of the three modes, and the power series that are written once over them."""
