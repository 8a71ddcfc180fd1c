"""Gemini CLI's chat files."""
