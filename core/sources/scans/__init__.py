"""Scans, meshes and notes in; measures, vectors and small previews out. It knows no cases."""
