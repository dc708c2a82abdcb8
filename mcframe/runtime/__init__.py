"""What any computation needs from the machine: compiling, threads, cancellation, memory, warnings and progress."""
