"""One analysis over every data set in a folder, or every series in a file."""
