"""Carries out the owner's decisions: review, apply, undo, why, promote and `--fix`."""
