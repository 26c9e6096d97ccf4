"""What the Office and OpenDocument formats share: containers, drawings and number formats."""
