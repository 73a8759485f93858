"""What a model sees and what it may do: roles, prompts, tools and feedback."""

OUTSIDE_PREFIX = "agent:"  # of the name that stands for the model in a run that has none
