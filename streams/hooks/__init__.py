"""Hooks for Claude Code, Codex CLI and Gemini CLI.

`command`, `memory` and `sending` start on every tool call, so they import as little as they can, and only from the
standard library and `streams.masking`. The other modules serve the gateway and `checkrein hook`.
"""
