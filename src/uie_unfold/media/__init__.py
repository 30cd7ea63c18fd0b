"""Reading and writing photos and video, with everything else that is in the file."""
