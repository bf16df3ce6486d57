from typing import Annotated

import typer


def mcp(
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Offer only this session. [default: each call names one]")
    ] = None,
) -> None:
    """Serve search, expand, pin and context to an MCP host, on standard input and output."""
    import asyncio

    from foldline_cli.mcp_server import serve
    from foldline_cli.remote import client_errors

    with client_errors():
        asyncio.run(serve(session))
