"""The command line and the data set jobs."""
