"""mmMesh (Xue et al., MobiSys 2021), a baseline that reads points."""
