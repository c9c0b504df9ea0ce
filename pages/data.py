from shapshift.ui.components import heading

heading("What am I comparing?", "Choose a table and the two groups of its rows to compare.")
