"""The rig, sync, recorder and rig_tf nodes."""
