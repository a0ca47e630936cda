"""What was said: recognition, word norms and the sentence model."""
