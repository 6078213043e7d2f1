"""Arrays in, arrays out. Imports neither bpy nor torch."""
