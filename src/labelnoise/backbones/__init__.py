"""Text to vector to logits."""
