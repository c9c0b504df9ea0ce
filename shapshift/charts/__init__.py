"""Records to Plotly figures, for pages, reports and notebooks alike."""
