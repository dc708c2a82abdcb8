"""Speed and memory, measured beside scikit-learn in one run. See docs/performance.md."""
