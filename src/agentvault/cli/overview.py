"""The help of `agentvault` itself, which fits 24 lines of 80 columns."""

import click

from agentvault.cli.groups import OperationGroup


class MainGroup(OperationGroup):
    """Its help names the commands by job. `--help-all` adds a line on each."""

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path, "[--json] [--vault DIR] [--version] COMMAND [ARGS]...")
        formatter.write_paragraph()
        formatter.write_text(self.help or "")
        formatter.write_paragraph()
        jobs = self.commands_by_job().items()
        formatter.write_dl([(f"{job}:", ", ".join(each.name or "" for each in found)) for job, found in jobs])
        formatter.write_paragraph()
        formatter.write_text("Try `agentvault demo` on a sample, or start with `agentvault init`.")
        formatter.write_text("`agentvault COMMAND --help` explains one command, and `--help-all` every one.")

    def full_help(self, ctx: click.Context) -> str:
        formatter = ctx.make_formatter()
        super().format_help(ctx, formatter)
        return formatter.getvalue().rstrip("\n")


def _show_all(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing and isinstance(ctx.command, MainGroup):
        ctx.obj.require_own_process()
        click.echo(ctx.command.full_help(ctx))
        ctx.exit()


HELP_ALL = click.Option(
    ["--help-all"], is_flag=True, is_eager=True, expose_value=False, callback=_show_all, help="Show this list"
)
