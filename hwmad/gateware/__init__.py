"""The parallel cores as Amaranth components, and the stream handshake that all cores share."""
