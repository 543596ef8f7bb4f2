"""The page frame: navigation, access, URL state and job progress."""
