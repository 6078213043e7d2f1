"""The generator of labelled people. It works in metres, Z up, facing -Y."""
