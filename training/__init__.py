"""The torch networks, the people generator, training and export. Runs without bpy."""
