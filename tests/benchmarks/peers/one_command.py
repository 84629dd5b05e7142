"""The least that a Typer app can be."""

import typer


def greet(name: str) -> None:
    """Say hello."""
    print(f"Hello, {name}.")


typer.run(greet)
