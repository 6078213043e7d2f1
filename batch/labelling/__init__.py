"""The job behind `humanseg label`.

It takes three kinds of process. The job itself only keeps the books. Each worker runs the models, and has a Blender of
its own that opens and draws the scans. So a scan that crashes either of those costs only that scan, and the Blender may
be a stock one with any Python.
"""
