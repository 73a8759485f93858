"""The Claude Code hook: `install` puts it in a project's settings, and `respond` is what it runs."""
