"""Labels from LiDAR and cameras. `annotate` runs the steps: detection, tracking and lifting. Editing corrects them."""
