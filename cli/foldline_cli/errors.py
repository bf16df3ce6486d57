"""What stops a command, told in one line."""


class CommandError(Exception):
    """Its text names the cause and the remedy."""


class OptionError(CommandError):
    """The fault is in an option or a setting, and not in the input that was being read when it showed."""


def one_line(problem: object) -> str:
    return " ".join(str(problem).split())
