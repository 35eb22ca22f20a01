"""Plans, notes and sub-agents. None of them needs a workspace."""
