"""Records to HTML, Excel, JSON and SQL."""
