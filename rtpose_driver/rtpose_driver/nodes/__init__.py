"""The rig, recorder and rig_tf nodes."""
