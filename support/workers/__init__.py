"""Many cases on many processes, where a case that kills or hangs its process fails alone."""
