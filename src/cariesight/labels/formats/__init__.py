"""One module for each format. A reader only tells a Builder what the file says."""
