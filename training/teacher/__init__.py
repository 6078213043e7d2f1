"""The built-in teacher: the look of its training pictures, its network and its training."""
