"""The run: a small state graph whose every step is journalled."""
