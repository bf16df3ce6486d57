"""What stops a command, told in one line."""


class CommandError(Exception):
    """Its text names the cause and the remedy."""


def one_line(problem: object) -> str:
    return " ".join(str(problem).split())
