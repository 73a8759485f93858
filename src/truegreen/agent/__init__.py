"""Defines what a model sees and may do: roles, prompts, tools and feedback."""

OUTSIDE_PREFIX = "agent:"  # starts the model name of a run that has only an outside agent
