"""Saves the attention calls of a running model as replay files."""
