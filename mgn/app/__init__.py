"""``mgn app``: a local page to ask, debug and match on."""
