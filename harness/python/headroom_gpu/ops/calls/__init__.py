"""What every op shares: a call, and how it is checked, launched and judged."""
