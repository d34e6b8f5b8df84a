"""Pictures of results. Matplotlib is an optional extra, and pyplot's global state is never touched."""
