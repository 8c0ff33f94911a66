"""Qwen Code, a fork of Gemini CLI. It keeps Gemini's `parts` and tools, in a log of its own."""
