"""From a picture to its Correction: the scene, the model, and steadiness over time."""
