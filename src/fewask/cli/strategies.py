"""`fewask strategies`: the catalogue."""

import json

import click

from fewask.core.errors import unknown_name


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects, with settings and sources.")
@click.option("--markdown", is_flag=True, help="Print the whole catalogue as a Markdown table.")
def strategies(name: str | None, as_json: bool, markdown: bool) -> None:
    """List the ways of choosing questions, or describe one."""
    from fewask.strategies.listing import listing, markdown_table, spelled

    entries = {entry["name"]: entry for entry in listing()}
    if name is not None and name not in entries:
        raise unknown_name("strategy", name, entries)
    shown = [entries[name]] if name else list(entries.values())
    if as_json:
        click.echo(json.dumps(shown, indent=2, default=str))
        return
    if markdown:
        click.echo(markdown_table(shown))
        return
    page = click.HelpFormatter(max_width=120)
    if name:
        entry = entries[name]
        page.write_text("\n\n".join(filter(None, [spelled(entry), entry["summary"], entry["source"]])))
        page.write_paragraph()
        page.write_text(f"Default learner: {entry['learner']}")
    else:
        page.write_dl([(key, entry["summary"]) for key, entry in entries.items()])
        page.write_paragraph()
        page.write_text("`fewask strategies NAME` shows one strategy's settings, source and learner.")
    click.echo(page.getvalue(), nl=False)
