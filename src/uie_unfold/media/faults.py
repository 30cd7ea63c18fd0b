"""Messages that several readers give. Each reads on from the file's name."""

CUT_OFF = "is cut off. Copy it from the card again."
DAMAGED = "is damaged or cut off. Copy it from the card again."
ANIMATED = "is animated. Save its frames as photos, or as a video."
