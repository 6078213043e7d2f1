"""The error for a wrong call."""

from ..core.errors import HumansegError


class UsageError(HumansegError):
    """Arguments that cannot go together. The command does nothing, and exits with status 2."""
