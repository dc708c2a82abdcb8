"""From scores to intervals, verdicts, ranks and a recommendation."""
