"""The HTTP server. `app.create_app` lists the modules that supply its routes."""
