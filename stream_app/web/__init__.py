"""HTTP routes and the console, over an injected worker."""
