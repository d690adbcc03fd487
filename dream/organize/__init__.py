"""Turns proposals into a plan that fits the index's budget, and writes its reports."""
