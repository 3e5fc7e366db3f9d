"""The one ``Answer`` over HTTP and CDS Hooks: parse, ask, render."""
