"""The gated delta rule's ops."""
