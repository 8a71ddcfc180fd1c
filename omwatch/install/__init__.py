"""Installing omwatch, running it as a service, and checking the installation."""
