"""The owner's decisions: review, apply, undo, why, promote and `--fix`."""
