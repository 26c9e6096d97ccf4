"""Mail: MIME and Outlook messages."""
