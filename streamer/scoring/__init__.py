"""From features to valence, arousal and emotion."""
