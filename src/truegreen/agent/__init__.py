"""What a model sees and what it may do: roles, prompts, tools and feedback."""
