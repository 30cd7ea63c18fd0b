"""From a picture and a recipe to pixels: one pipeline, with a file for each of its passes."""
