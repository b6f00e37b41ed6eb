"""`python -m holdhub.app` is the `holdhub` command."""

from holdhub.app.cli.main import main

if __name__ == "__main__":
    main(prog_name="holdhub")
