"""Operators, as the dispatcher runs them: placement, unwritten elements and streams."""
