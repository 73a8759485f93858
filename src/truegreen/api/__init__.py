"""The library: what `import truegreen` offers, and what the commands call."""
