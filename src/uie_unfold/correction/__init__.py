"""What happens to each colour at each place: the value, its arithmetic, its file and its kernel."""
