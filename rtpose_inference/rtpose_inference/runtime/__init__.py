"""Running a trained model, and exporting it."""
