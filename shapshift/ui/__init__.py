"""The dashboard's workspace and components. Only this package imports Streamlit."""
