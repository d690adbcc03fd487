"""Has a model read each unit of a run, and turns its answers into proposals."""
