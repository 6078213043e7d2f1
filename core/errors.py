"""The error that users see."""


class HumansegError(ValueError):
    """Bad input, or something missing on the machine. The message names the cause and is shown as it is."""
