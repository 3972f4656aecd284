"""The fxpatch command. Each command imports what only it needs, so that the others start quickly."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fxpatch.catalog import Catalog
from fxpatch.errors import Refusal
from fxpatch.output import describe_catalog, describe_plan, print_json, print_table
from fxpatch.plan import State
from fxpatch.projects import PROJECTS, project_named
from fxpatch.target import companion_notes

if TYPE_CHECKING:
    from fxpatch.environment import Environment
    from fxpatch.fork import Fork

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Target = Annotated[
    Path, typer.Argument(exists=True, help="A git checkout, or a Python environment's folder or interpreter.")
]
ProjectName = Annotated[str, typer.Argument(metavar="PROJECT", help=", ".join(PROJECTS) + ".")]
Release = Annotated[str | None, typer.Option(help="Such as 2.13.", show_default="the newest with all three projects")]


@app.callback()
def _options(
    context: typer.Context,
    patches: Annotated[
        Path | None,
        typer.Option(envvar="FXPATCH_PATCHES", help="A patches folder to use in place of the built-in one."),
    ] = None,
) -> None:
    """Patches that keep FX graphs right where PyTorch, Torch-TensorRT and ExecuTorch cut them."""
    context.obj = Catalog(patches)


@app.command("list")
def list_patches(context: typer.Context, as_json: Json = False) -> None:
    """Show the patches against the releases."""
    listing = describe_catalog(context.obj)
    if as_json:
        return print_json(listing)
    rows = [["Patch", *listing["releases"], "Status", "Subject"]]
    for patch in listing["patches"]:
        marks = ["x" if release in patch["releases"] else "-" for release in listing["releases"]]
        rows.append([patch["id"], *marks, patch["status"].partition(" ")[0], patch["subject"]])
    print_table(rows)


@app.command()
def wheel(
    context: typer.Context,
    output: Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The folder to write to.")],
    wheels: Annotated[list[Path] | None, typer.Argument(exists=True, dir_okay=False, help="Wheels to patch.")] = None,
    release: Release = None,
    python: Annotated[
        str | None, typer.Option(metavar="X.Y", help="Take the release's wheels for this Python.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Build patched wheels, from the given ones or from a release's pins."""
    from fxpatch import wheelhouse

    if wheels and (release or python):
        raise typer.BadParameter("Give wheels, or --release and --python, but not both.")
    if python and not re.fullmatch(r"3\.\d+", python):
        raise typer.BadParameter("Write it like 3.12.", param_hint="--python")
    version = tuple(map(int, python.split("."))) if python else None
    try:
        sources, notes = (
            (dict.fromkeys(wheels), []) if wheels else wheelhouse.fetch_release(context.obj, release, version)
        )
        built = wheelhouse.build(context.obj, sources, output, extend=bool(wheels))
    except Refusal as refusal:
        raise Refusal(str(refusal), f"Nothing was written to {output}.") from None
    if wheels:
        notes = companion_notes([each.plan for each in built])
    constraints = output / wheelhouse.CONSTRAINTS
    if as_json:
        described = [
            {"path": str(b.path), "already_patched": b.already_patched, **describe_plan(b.plan)} for b in built
        ]
        return print_json({"wheels": described, "constraints": str(constraints), "notes": notes})
    for each in built:
        count = len(each.plan.having(State.NEEDED))
        print(each.path, "(already patched)" if each.already_patched else f"(patches applied: {count})")
    print(constraints, *notes, sep="\n")


@app.command()
def checkout(
    context: typer.Context,
    project: ProjectName,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    release: Release = None,
    git: Annotated[str | None, typer.Option(metavar="[URL]", help="Clone the tag, from upstream or from URL.")] = None,
) -> None:
    """Make a git checkout of a pinned version, with its series on top."""
    from fxpatch.checkout import checkout

    wanted = project_named(project)
    for series in context.obj.release(release):
        if series.pin.project is wanted:
            checkout(series, folder, git)
            return print(f"{folder}: {series}, patches on top: {len(series.patches)}")
    raise Refusal(f"Release {release} has no {wanted.name}. `fxpatch list --json` shows what each release has.")


@app.command()
def apply(
    context: typer.Context,
    target: Target,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PATCH...", help="Only these patches, and what they require.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Apply the patches that a target needs: all of them or none."""
    plans = _open(target).apply(context.obj, only or [])
    words = {State.NEEDED: "applied", State.APPLIED: "already there", State.NOT_NEEDED: "not needed"}
    if as_json:
        return print_json({"projects": [describe_plan(plan, words) for plan in plans], "notes": companion_notes(plans)})
    print_table([(words[step.state], step.patch.id, step.detail) for plan in plans for step in plan.steps])
    for note in companion_notes(plans):
        print(note)


@app.command()
def status(context: typer.Context, target: Target, as_json: Json = False) -> None:
    """Show each patch's state. Exits 0 only if none is needed and none conflicts."""
    plans = _open(target).status(context.obj)
    if as_json:
        print_json({"projects": [describe_plan(plan) for plan in plans], "notes": companion_notes(plans)})
    else:
        print_table([(step.state, step.patch.id, step.detail) for plan in plans for step in plan.steps])
    raise typer.Exit(any(plan.having(State.NEEDED) or plan.having(State.CONFLICTS) for plan in plans))


@app.command()
def revert(target: Target, as_json: Json = False) -> None:
    """Take back what apply did, and nothing else."""
    reverted = _open(target).revert()
    if as_json:
        return print_json({"reverted": reverted})
    print("\n".join(f"reverted  {patch_id}" for patch_id in reverted) or "There is nothing of fxpatch's to revert.")


@app.command()
def export(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", exists=True, help="Made by checkout or rebase.")],
    as_json: Json = False,
) -> None:
    """Write a checkout's commits back as patches."""
    from fxpatch.export import export

    changed = export(context.obj, folder)
    if as_json:
        return print_json({"files": changed})
    print_table([(outcome, name) for name, outcome in sorted(changed.items())])
    print("When you are done, run `fxpatch lint --fix`." if changed else "Nothing changed.")


@app.command()
def rebase(
    context: typer.Context,
    project: ProjectName,
    version: Annotated[str | None, typer.Argument(show_default="the newest on your index")] = None,
    source: Annotated[str | None, typer.Option("--from", help="The version whose series to carry.")] = None,
    into: Annotated[Path | None, typer.Option(help="On a conflict, leave a checkout here to resolve it in.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Pin a new upstream version and carry a series to it."""
    from fxpatch.rebase import OUTCOMES, rebase, try_rebase

    arguments = context.obj, project_named(project), version, source
    result = try_rebase(*arguments) if dry_run else rebase(*arguments, into)
    conflicts = bool(result.plan.having(State.CONFLICTS))
    if as_json:
        print_json(describe_plan(result.plan, OUTCOMES) | {"version": result.pin.version})
    else:
        print(f"From {result.plan.nearest} to {result.pin.version}:")
        print_table([(OUTCOMES[step.state], step.patch.id, step.detail) for step in result.plan.steps])
    if conflicts and not dry_run:
        raise Refusal(
            f"git has stopped at the first conflict in {into}. Resolve each and `git cherry-pick --continue`"
            f" (`--skip` if upstream has its own fix), then run `fxpatch export {into}`."
            if into
            else "Nothing was written. Run again with `--into DIR` to resolve the conflicts with git."
        )
    raise typer.Exit(conflicts)


@app.command()
def lint(
    context: typer.Context,
    projects: Annotated[list[str] | None, typer.Argument(show_default="all")] = None,
    fix: Annotated[bool, typer.Option("--fix", help="Update the pins, and raise changed series' revisions.")] = False,
    as_json: Json = False,
) -> None:
    """Check patches, series and pins against each other."""
    from fxpatch.lint import lint, refresh_pins

    chosen = [project_named(name) for name in projects or PROJECTS]
    fixed = refresh_pins(context.obj, chosen) if fix else []
    findings = lint(Catalog(context.obj.root), chosen)
    if as_json:
        print_json({"fixed": fixed, "findings": findings})
    else:
        print(*fixed, *(findings or ["No findings."]), sep="\n")
    raise typer.Exit(bool(findings))


def _open(target: Path) -> "Environment | Fork":
    from fxpatch.environment import Environment, find_interpreter
    from fxpatch.fork import Fork
    from fxpatch.git import Git

    if interpreter := find_interpreter(target):
        return Environment(interpreter)
    if (found := Git(target).attempt("rev-parse", "--show-toplevel", "HEAD")).returncode:
        raise Refusal(
            f"{target} is neither a Python environment nor a git checkout. Nothing was changed.",
            "git says: " + found.stderr.decode(errors="replace").partition("\n")[0],
        )
    return Fork(target)


def _spelled_out(arguments: list[str]) -> list[str]:
    """typer has no option with several values (--only A B), nor one with an optional value (--git [URL])."""
    result: list[str] = []
    for argument, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        if argument == "--git" and (following.startswith("-") or following in PROJECTS):
            argument = "--git="
        elif result[-2:-1] == ["--only"] and not argument.startswith("-") and not _is_target(argument):
            result.append("--only")
        result.append(argument)
    return result


def _is_target(argument: str) -> bool:
    return Path(argument).exists() and not argument.endswith(".patch")


def main() -> None:
    try:
        app(_spelled_out(sys.argv[1:]), prog_name="fxpatch")
    except Refusal as refusal:
        sys.exit(f"fxpatch: {refusal}")
    except OSError as error:
        sys.exit(
            f"fxpatch: {error}\nThe target is whole, or the next run will make it so. Mend the cause and run again."
        )
