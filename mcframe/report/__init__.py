"""Everything that is rendered for people or programs: tables, pages and figures. It trains nothing."""
