"""The Mamba-2 ops."""
