"""What a watermark is."""
