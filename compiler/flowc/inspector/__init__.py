"""`flowc inspect`: a local server, and in `page/` the page that it serves."""
