"""What all rtpose nodes share."""
