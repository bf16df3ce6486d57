"""What `foldline run` needs: pointing a tool at the proxy, and a local door to it that adds Foldline's headers."""
