"""Reading each format of file into a `Table`."""
