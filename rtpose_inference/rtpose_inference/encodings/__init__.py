"""How recent frames become a network's input, in training, inference and export alike."""
