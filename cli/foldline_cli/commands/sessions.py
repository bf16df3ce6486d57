def sessions() -> None:
    raise NotImplementedError
