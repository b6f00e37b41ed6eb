"""The `hold` command."""

import io
import sys
from typing import Any

import click

from holdhub_client.cli import answering, asking, exits, feed, holds, running, signin
from holdhub_client.cli.audit import audit
from holdhub_client.cli.gateway import gateway
from holdhub_client.cli.hook import hook
from holdhub_client.cli.policy import policy
from holdhub_client.cli.standing import standing
from holdhub_client.errors import HubError


class _Hold(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal supports Unicode.
        try:
            return super().invoke(ctx)
        except HubError as error:
            ctx.exit(exits.explain(error))
        except click.UsageError as error:
            if ctx.invoked_subcommand == "run":
                error.show()
                ctx.exit(exits.Exit.USAGE)  # The usual 2 is a status that many commands have too.
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo(err=True)
            ctx.exit(exits.Exit.INTERRUPTED)


main = _Hold(
    "hold",
    [
        running.run,
        asking.ask,
        asking.notify,
        asking.wait,
        hook,
        gateway,
        signin.login,
        signin.logout,
        answering.inbox,
        answering.show,
        answering.comment_on,
        answering.approve,
        answering.deny,
        answering.reply,
        answering.revoke,
        answering.clear_abandoned,
        standing,
        policy,
        feed.watch,
        audit,
        holds.pause,
        holds.stop,
        holds.holds,
        holds.release,
    ],
    help="""Ask people from a script, and answer from a terminal. HUB_URL names the hub.

    run, ask, notify, wait, hook and gateway act as the agent whose token is in HUB_TOKEN.
    The others act as you, after `hold login`, and never read HUB_TOKEN.
    """,
    context_settings={"help_option_names": ["-h", "--help"]},
)
