"""``python -m mcframe`` is the ``mcframe`` command."""

from mcframe.cli.main import main

main()
