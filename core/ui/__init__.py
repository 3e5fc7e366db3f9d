"""The dashboard's parts. Only this package imports Streamlit."""
