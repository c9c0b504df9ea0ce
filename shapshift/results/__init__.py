"""Plain records of what was measured, with their intervals, checks and wording."""
