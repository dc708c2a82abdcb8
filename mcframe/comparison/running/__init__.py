"""Running a plan's tasks: on threads or on Dask, with checkpoints and time limits."""
