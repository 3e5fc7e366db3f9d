"""The open project on the pages: saving, sharing, adding, erasing, steering and history."""
