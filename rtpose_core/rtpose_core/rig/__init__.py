"""What a rig is: its radar, lenses and mounts."""
