"""UIE-UnFold in PyTorch. Only training and evaluation import this package."""
