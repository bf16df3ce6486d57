"""Installs the servers' programs from conda-forge, once for each user of a machine."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

from foldline_cli.errors import CommandError, one_line

POSTGRES_MAJOR = 18
PACKAGES = (f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8", "redis-server 8.*")
DOWNLOAD_SECONDS = 600
# Python crashes if it exits while the Rust thread that delivered rattler's result is still attached to it. The library
# has no way to join that thread (https://github.com/PyO3/pyo3-async-runtimes/issues/40), so it is given time to leave.
DETACH_SECONDS = 0.5


def cache_dir() -> Path:
    if chosen := os.environ.get("FOLDLINE_CACHE_DIR"):
        return Path(chosen).absolute()
    if os.geteuid() == 0:
        # The servers run as another user, who may not enter root's home.
        return Path("/var/cache/foldline")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foldline"


def install() -> Path:
    """Install the programs if they are missing, and return their folder.

    It is safe to call this from several processes at once, and after an interruption.
    """
    prefix = cache_dir() / f"servers-{POSTGRES_MAJOR}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                # Conda writes the install path into the programs, so they cannot be installed elsewhere and moved.
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_download(prefix))
                complete.touch()
    except OSError as error:
        raise CommandError(
            f"Cannot install Postgres and Redis in {prefix.parent}: {error.strerror}. "
            "Set FOLDLINE_CACHE_DIR to a folder that you can write."
        ) from error
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _download(prefix: Path) -> None:
    import rattler

    channel = os.environ.get("FOLDLINE_CONDA_CHANNEL") or "conda-forge"
    downloads = prefix.parent / "downloads"
    print(f"Installing Postgres {POSTGRES_MAJOR}, pgvector and Redis in {prefix} (first run only)...", file=sys.stderr)
    client = rattler.Client(timeout=DOWNLOAD_SECONDS)
    gateway = rattler.Gateway(cache_dir=downloads / "index", client=client, show_progress=True)
    try:
        records = await rattler.solve([channel], PACKAGES, gateway, virtual_packages=rattler.VirtualPackage.detect())
        megabytes = sum(record.size or 0 for record in records) / 1e6
        print(f"Downloading {len(records)} packages, {megabytes:.0f} MB...", file=sys.stderr)
        await rattler.install(records, prefix, cache_dir=downloads / "packages", client=client, show_progress=True)
    except Exception as error:  # rattler's errors have no common base.
        await asyncio.sleep(DETACH_SECONDS)
        raise CommandError(
            f"Cannot download Postgres and Redis: {one_line(error)}. Check the network and try again, set "
            "FOLDLINE_CONDA_CHANNEL to a mirror of conda-forge, or set FOLDLINE_DATABASE_URL and FOLDLINE_REDIS_URL."
        ) from error
    shutil.rmtree(downloads)
