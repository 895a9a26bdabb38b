"""An option that is given twice adds up, or is refused. Click would keep the last."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import click


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, n_times in Counter(given).items():
            plain_switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if n_times > 1 and not (option.multiple or plain_switch):
                names = " / ".join([*option.opts, *option.secondary_opts])
                raise click.UsageError(f"{names} is given {n_times} times. Give it once.", ctx)
        return super().parse_args(ctx, args)


def command(**settings: Any) -> Callable[[Callable[..., None]], Command]:
    return click.command(cls=Command, **settings)
