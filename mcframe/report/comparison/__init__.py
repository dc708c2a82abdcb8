"""Writing a `ResultData` as a table, JSON, CSV, Markdown, LaTeX or an HTML page. Nothing here trains or tests."""
