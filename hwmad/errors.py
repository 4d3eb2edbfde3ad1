"""The errors that a user can mend."""


class HwmadError(ValueError):
    """Bad input. The message names the cause and the remedy.

    The command line prints the message, and exits with status 2.
    """


class MissingToolError(HwmadError):
    """A program or an optional package is not installed. The message says how to install it."""
