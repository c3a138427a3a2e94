"""What a reader of Bullet Hero levels is sent besides."""
