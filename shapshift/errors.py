"""The error for input that ShapShift refuses."""


class ShapShiftError(ValueError):
    """A refusal of the user's input. The message gives the cause and the remedy, as plain text."""
