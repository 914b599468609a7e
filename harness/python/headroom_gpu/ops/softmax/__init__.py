"""The ops of softmax attention."""
