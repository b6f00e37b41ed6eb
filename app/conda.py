"""Programs that the machine lacks, installed from conda-forge.

The package's build hook loads this file by path, so it imports nothing from holdhub.
"""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path


class InstallError(Exception):
    """A package could not be installed. The message is one line."""


def install(spec: str, prefix: Path, channel: str = "conda-forge") -> Path:
    """Install `spec` (say `nodejs 22.*`) at `prefix`, unless it is there, and return its `bin` folder.

    `prefix` appears whole or not at all, and every user may run what is in it.
    """
    prefix = prefix.absolute()
    if not prefix.exists():
        umask = os.umask(0o022)
        try:
            _install_once(spec, prefix, channel)
        except OSError as error:
            raise InstallError(str(error)) from error
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install_once(spec: str, prefix: Path, channel: str) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_name(f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if prefix.exists():
            return
        print(f"Installing {spec} from {channel} into {prefix} ...", file=sys.stderr, flush=True)
        scratch = prefix.with_name(f"{prefix.name}.partial")
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            # The download has a process of its own (see `_main`), which holds the lock with us.
            command = [sys.executable, "-P", __file__, spec, str(prefix), channel, str(scratch)]
            fetched = subprocess.run(command, stdout=subprocess.PIPE, text=True, pass_fds=[lock.fileno()])
            if fetched.returncode:
                raise InstallError(" ".join(fetched.stdout.split()) or "The download was stopped.")
            (scratch / "prefix").rename(prefix)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


async def _fetch(spec: str, prefix: Path, channel: str, scratch: Path) -> None:
    """Build `scratch/prefix`, a folder that will work once it is moved to `prefix`."""
    import rattler  # Large, and most starts never need it.

    records = await rattler.solve(
        [channel],
        [spec],
        gateway=rattler.Gateway(cache_dir=scratch / "index", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # Progress bars show only on a terminal; this line also reaches a log.
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading {len(records)} packages, {megabytes:.0f} MB ...", file=sys.stderr, flush=True)
    staged = scratch / "prefix"
    await rattler.install(records, staged, cache_dir=scratch / "packages", alternative_target_prefix=prefix)


def _main(spec: str, prefix: str, channel: str, scratch: str) -> None:
    """Fetch, and print the cause of a failure.

    rattler's threads can abort an interpreter that shuts down just after a call, so this one
    exits without shutting down.
    """
    try:
        asyncio.run(_fetch(spec, Path(prefix), channel, Path(scratch)))
    except BaseException as error:  # rattler's errors share no root, and Ctrl-C needs no traceback.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
