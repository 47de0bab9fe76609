"""``mgn app``: a local web page for asking questions, debugging programs and matching networks."""
