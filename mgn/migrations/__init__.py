"""Migrations for model folders and runs in older formats, and the components that only they need."""
