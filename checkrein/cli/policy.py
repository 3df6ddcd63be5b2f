"""`checkrein policy`."""

import sys

import typer

from checkrein.cli.options import PolicyFile

app = typer.Typer(help="Look at a policy, or test it.", no_args_is_help=True)


@app.command()
def show(policy: PolicyFile = None) -> None:
    """Print the policy in force, as a file that `--policy` accepts."""
    import tomli_w

    from streams.policy_file import load_policy

    rules = load_policy(policy)
    sys.stdout.write(f"# Policy version {rules.version}\n{tomli_w.dumps(rules.model_dump(exclude_none=True))}")
