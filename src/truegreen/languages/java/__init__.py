"""Supports Java, and whatever else Maven or Gradle builds."""

from truegreen.languages.java.language import Java, detect

__all__ = ["Java", "detect"]
