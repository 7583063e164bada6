"""Time and memory of every feature, through the command line and Python, at two sizes."""
