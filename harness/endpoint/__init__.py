"""The one way from an agent's sandbox to the host: HTTP on a unix socket."""
