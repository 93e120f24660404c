"""What an analyst asks of a published run, answered once for the shell and for Python."""
