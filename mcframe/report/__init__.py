"""What every output is made of: tables, CSV, escaping, HTML pages and the style of figures."""
