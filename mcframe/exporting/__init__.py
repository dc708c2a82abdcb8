"""Exporting a model: describing it as plain data, and handing that to an exporter plugin."""
