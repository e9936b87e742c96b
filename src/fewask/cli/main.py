"""The `fewask` command."""

import pkgutil
from typing import Any

import click

from fewask.core.errors import FewaskError, unknown_name

COMMANDS: dict[str, str] = {
    # name: "module:function", in the order of `fewask --help`
    "demo": "fewask.cli.demo:demo",
    "example": "fewask.cli.example:example",
    "init": "fewask.cli.items:init",
    "label": "fewask.cli.label:label",
    "answer": "fewask.cli.answer:answer",
    "ask": "fewask.cli.questions:ask",
    "tell": "fewask.cli.questions:tell",
    "undo": "fewask.cli.questions:undo",
    "status": "fewask.cli.status:status",
    "review": "fewask.cli.review:review",
    "finish": "fewask.cli.review:finish",
    "export": "fewask.cli.results:export",
    "predict": "fewask.cli.results:predict",
    "save": "fewask.cli.results:save",
    "labels": "fewask.cli.labels:labels",
    "add": "fewask.cli.items:add",
    "erase": "fewask.cli.items:erase",
    "relocate": "fewask.cli.items:relocate",
    "configure": "fewask.cli.items:configure",
    "simulate": "fewask.cli.simulate:simulate",
    "compare": "fewask.cli.compare:compare",
    "train": "fewask.cli.train:train",
    "strategies": "fewask.cli.strategies:strategies",
}


class _Commands(click.Group):
    """Loads a command when it is used, and turns an error that the user can mend into one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(str(unknown_name("command", args[0], COMMANDS)))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except click.UsageError as error:
            if error.message.startswith("Got unexpected extra"):
                mend = "Write a list without spaces, as a,b,c, and put a name with spaces in quotes."
                raise click.UsageError(f"{error.message}. {mend}", error.ctx) from None
            raise
        except FewaskError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="fewask")
def main() -> None:
    """Label thousands of items from the fewest yes/no questions. Start with `fewask demo`."""
