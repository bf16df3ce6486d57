"""The errors that end a command with a one-line message and no traceback."""


class CommandError(Exception):
    """A failure whose message names the cause and the remedy."""


class OptionError(CommandError):
    """A failure caused by an option or a setting, which must not be blamed on the input being read."""


def one_line(problem: object) -> str:
    return " ".join(str(problem).split())
