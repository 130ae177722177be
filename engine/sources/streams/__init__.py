"""NATS JetStream as a source: the streams that are set up, and this node's share of each one's messages."""
