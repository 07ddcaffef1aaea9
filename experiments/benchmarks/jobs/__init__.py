"""The jobs of the peer benchmark. Peers are imported where they run, in their own processes."""
