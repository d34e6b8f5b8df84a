"""`python -m exactprob` is the `exactprob` command."""

from exactprob.cli.main import main

if __name__ == "__main__":
    main()
